"""The solver's input must not depend on the processor, as the results of BLAS and LAPACK do.

The test runs this file as a script, with OpenBLAS told to use the kernels of two processors.
"""

import hashlib
import json
import os
import subprocess
import sys
import traceback
from pathlib import Path

import bpy
import build
import numpy as np
import pytest
from clips import bone_action
from outside import ROOT

import swaykit
from swaykit.addon.motion import clocks
from swaykit.addon.motion.arrays import leaves
from swaykit.addon.motion.springs.solver import Solver
from swaykit.addon.scene.blender import actions
from swaykit.addon.scene.idle.evaluate import IdleEvaluator


def sailor_in_a_cape():
    """A cape drags over a mesh. Its wearer has an animator, and rides a boat on waves."""
    chains = [
        build.chain_bones(4, (0, 0.03, -0.2), side, (x, 0, 0))
        for side, x in (("l", -0.2), ("m", 0), ("r", 0.2))
    ]
    rig = build.armature([build.ROOT, *(bone for chain in chains for bone in chain)])
    rig.location, rig.rotation_euler = (3.3, 1.1, 1), (0, 0, 0.4)
    bone_action(rig, "Sway", {("root", "location"): {1: (0, 0, 0), 30: (0.2, 0.3, 0.1)}})
    actions.assign(rig, None)
    build.link("Boat", location=(3, 1, 0), rotation_euler=(0.1, 0.2, 0.7))
    build.link("Water")
    build.cube("Crate", location=(3.3, 1.4, 0.1), rotation_euler=(0.3, 0.2, 0.1), scale=(1, 2, 1))
    cloth = {"fabric": "wool", "gravity": 4, "wind": 1, "collideWorld": True}
    springs = {f"{side}{row}": dict(cloth) for side in "lmr" for row in range(4)}
    for row in range(4):
        springs[f"m{row}"]["links"] = [f"l{row}", f"r{row}"]
    build.load(
        {
            "Rig": {"springs": springs, "base": "Boat", "animators": [{"action": "Sway"}]},
            "Boat": {"idleMotion": {"kind": "float", "pivot": [0.3, 0, -0.4]}},
            "Water": {"sea": {"preset": "rough"}},
            "Crate": {"collider": {"shape": "mesh", "group": "world"}},
        }
    )
    for frame, speed in ((1, 0.3), (40, 1.7)):
        rig.swaykit_animators[0].speed = speed
        rig.keyframe_insert("swaykit_animators[0].speed", frame=frame)


def hashes():
    """Hash all that reaches the solver in a preview and a bake, and also a BLAS product."""
    digests = []

    def note(*parts):
        arrays = [array for part in parts for array in leaves(part)]
        digests.append(hashlib.sha256(b"".join(map(np.ndarray.tobytes, arrays))).hexdigest())

    def recording_result(function):
        def record(*arguments):
            note(result := function(*arguments))
            return result

        return record

    def recording_input(method):
        def record(solver, given, *more):
            note(given, *more)
            for collider in getattr(given, "colliders", ()):
                note(collider)
            return method(solver, given, *more)

        return record

    for name in ("__init__", "start", "step"):
        setattr(Solver, name, recording_input(getattr(Solver, name)))
    # These pass through Blender's single precision, which hides a difference on most frames.
    IdleEvaluator.at = recording_result(IdleEvaluator.at)
    clocks.integrate_speed = recording_result(clocks.integrate_speed)
    swaykit.register()
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.context.scene.frame_end = 60
    sailor_in_a_cape()
    bpy.context.scene.frame_set(60)
    bpy.ops.swaykit.bake()
    numbers = np.random.default_rng(1).random((64, 64))
    return {"solver": digests, "blas": hashlib.sha256((numbers @ numbers).tobytes()).hexdigest()}


def hashes_on(processor, folder):
    path = folder / f"{processor}.json"
    imports = os.pathsep.join([str(ROOT / "tests/helpers"), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"OPENBLAS_CORETYPE": processor, "PYTHONPATH": imports}
    command = [sys.executable, __file__, path]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return json.loads(path.read_text())


def test_the_solver_gets_the_same_bits_whichever_processor_blas_is_tuned_for(tmp_path):
    processor = Path("/proc/cpuinfo")
    if not (processor.exists() and "avx2" in processor.read_text()):
        pytest.skip("needs Linux, and a processor that can run OpenBLAS's kernels for Haswell")
    old, new = hashes_on("Nehalem", tmp_path), hashes_on("Haswell", tmp_path)
    assert old["blas"] != new["blas"], "OPENBLAS_CORETYPE had no effect"
    assert len(set(old["solver"])) >= 3
    assert old["solver"] == new["solver"]


if __name__ == "__main__":
    try:
        Path(sys.argv[1]).write_text(json.dumps(hashes()))
    except Exception:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)
