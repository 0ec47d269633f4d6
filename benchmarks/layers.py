"""This benchmark times the mannequin's hair, cape and skirt with `collideCloth` on against off.

It also counts the frames in which their exported meshes cross. The mannequin is in the folder that
SWAYKIT_SHARED names, and the tests' wardrobe gives it the cape.
"""

import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import bpy
import numpy as np
from timing import REPEATS, seconds

from swaykit.addon.motion.springs.solver import Solver

sys.path.append(str(Path(__file__).parents[1] / "tests/helpers"))

import wardrobe

Call = tuple[Callable[..., object], tuple[object, ...], dict[str, object]]
"""This is a method of `Solver`, and its arguments after `self`."""


def export(path: Path) -> None:
    """Export all clips."""
    bpy.ops.swaykit.export(directory=str(path.parent), filename=path.stem, all_actions=True)


def solver_calls(work: Callable[[], object]) -> list[list[Call]]:
    """Do some work, and return for each solver that it made all that the solver was asked."""
    calls: dict[Solver, list[Call]] = defaultdict(list)

    def noting(method: Callable[..., object]) -> Callable[..., object]:
        def call(solver: Solver, *arguments: object, **named: object) -> object:
            calls[solver].append((method, arguments, named))
            return method(solver, *arguments, **named)

        return call

    names = "__init__", "start", "resume", "steer", "step"
    with patch.multiple(Solver, **{name: noting(getattr(Solver, name)) for name in names}):
        work()
    return list(calls.values())


def solver_seconds(calls: list[Call], is_on: bool) -> float:
    """Repeat a solver's calls, and return their seconds.

    Both ways then take the same steps, which an export does not: its loops close in other laps.
    """
    (_, (springs, *more), _), *others = calls
    settings = springs.settings | {"collideCloth": np.full(len(springs.parents), is_on)}
    start = time.process_time()
    solver = Solver(replace(springs, settings=settings), *more)
    for method, arguments, named in others:
        method(solver, *arguments, **named)
    return time.process_time() - start


def bake_seconds() -> float:
    """Bake all clips, clear the bake, and return the seconds that baking took."""
    taken = seconds(lambda: bpy.ops.swaykit.bake(all_actions=True))
    bpy.ops.swaykit.clear_bake()
    return taken


def report() -> Iterator[str]:
    """Yield the lines that this benchmark prints."""
    if not (name := os.environ.get("SWAYKIT_SHARED")):
        yield "The layers were skipped, because SWAYKIT_SHARED is not set"
        return
    shared = Path(name).absolute()
    rig = wardrobe.layered_mannequin(shared)
    bpy.ops.swaykit.auto_setup()
    with tempfile.TemporaryDirectory() as folder:
        paths = {False: Path(folder, "off.glb"), True: Path(folder, "on.glb")}
        wardrobe.switch_layers(rig, True)
        solvers = solver_calls(lambda: export(paths[True]))

        def costs(is_on: bool) -> tuple[float, ...]:
            wardrobe.switch_layers(rig, is_on)
            alone = sum(solver_seconds(calls, is_on) for calls in solvers)
            return alone, seconds(lambda: export(paths[is_on])), bake_seconds()

        ratios = np.median([np.divide(costs(True), costs(False)) for _ in range(REPEATS)], axis=0)
        off, on = (wardrobe.crossed_layers(shared, path) for path in paths.values())
    for label, ratio in zip(("the solver alone", "export", "bake"), ratios, strict=True):
        yield f"Layers, {label}: {ratio:.1f} times what it takes without"
    for column, label in enumerate(("hair through the cape", "cape through the skirt")):
        counts = off[:, column].sum(), on[:, column].sum()
        yield f"Layers, {label}: in {counts[0]} of {len(on)} frames without, and {counts[1]} with"
