"""What each command does."""

from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from traceback import extract_tb
from typing import Any

import bpy

from .errors import SwaykitError
from .formats import files
from .formats.report import Result
from .progress import finish
from .scene import demo
from .scene.bake.bake import bake
from .scene.bake.clear import has_bake
from .scene.blender import scenes
from .scene.clips import clip_list
from .scene.clips.clip_jobs import Options
from .scene.export import export
from .scene.load import open_file, setup_files
from .scene.load.live_springs import SpringFile
from .scene.preview.controller import CONTROLLER
from .scene.tools import auto_setup, check


def execute(arguments: Namespace, path: Path | None) -> Result:
    """For one input. Whatever goes wrong is in the result, so that it does not stop the others."""
    command = {"demo": _demo, "check": _check, "bake": _bake, "export": _export}[arguments.command]
    result = Result(path)
    try:
        with CONTROLLER.suspended():
            command(arguments, result)
    except SwaykitError as error:
        given = [path, *map(vars(arguments).get, ("setup", "output", "spawnite"))]
        named = tuple(str(file) for file in given if file)
        result.errors += [
            text if path is None or text.startswith(named) else f"{path}: {text}"
            for text in error.messages
        ]
    except OSError as error:
        result.errors.append(f"{error.filename or path}: {error.strerror}")
    except MemoryError:
        result.errors.append(f"{path or arguments.output}: there is not enough memory")
    except Exception as error:
        where = extract_tb(error.__traceback__)[-1]
        place = f"{Path(where.filename).name}, line {where.lineno}"
        result.errors.append(f"{path}: a fault in Swaykit ({place}): {error!r}")
    return result


def _open(arguments: Namespace, result: Result) -> tuple[Any, Options]:
    assert result.input
    scene = open_file.open_input(result.input, allow_scripts=arguments.allow_scripts)
    has_springs = False
    if result.input.suffix.lower() in (".glb", ".gltf", ".vrm"):
        springs = SpringFile(result.input)
        has_springs = bool(springs.apply(scene, sorted(scene.objects, key=lambda obj: obj.name)))
        result.warnings += springs.warnings
    if arguments.setup:
        setup_files.load(scene, arguments.setup)
    if arguments.auto:
        result.auto = auto_setup.set_up(scene.objects)
    scenes.view_layer(scene).update()
    if bpy.app.autoexec_fail:
        text = "its scripts and Python drivers were not run; --allow-scripts runs them"
        result.warnings.append(f"{result.input}: {text}")
    return scene, Options(
        actions=tuple(arguments.action),
        all_actions=arguments.all_actions
        or (has_springs and not (arguments.action or arguments.setup or arguments.auto)),
        loop=arguments.loop,
        fps=arguments.fps,
        imported=open_file.is_imported(result.input),
        spawnite=vars(arguments).get("spawnite"),
        tolerance=arguments.tolerance,
        shared_keys=vars(arguments).get("shared_keys", False),
        live_springs=vars(arguments).get("springs") == "live",
    )


def _check(arguments: Namespace, result: Result) -> None:
    result.note(check.check(*_open(arguments, result)))
    count = len(result.warnings)
    result.summary = f"{result.input}: " + (f"warnings: {count}" if count else "no problems")


def _bake(arguments: Namespace, result: Result) -> None:
    files.refuse_overwriting(arguments.inputs, [arguments.output])
    scene, options = _open(arguments, result)
    bakes = finish(bake(scene, options))
    for baked in bakes:
        result.note(baked.warnings)
        summary = baked.job.summary(baked.key_fraction, baked.seam_degrees)
        result.clips.append(summary.to_json() | {"actions": baked.actions})
    clip_list.leave_playing(scene, bakes[0].job, bakes[0].playing)
    open_file.save_copy(arguments.output)
    result.outputs.append(arguments.output)
    names = [name for clip in result.clips for name in clip["actions"].values()]
    result.summary = f"{arguments.output}: {', '.join(names) or 'nothing to bake'}"


def _export(arguments: Namespace, result: Result) -> None:
    assert result.input
    output = arguments.output / f"{result.input.stem}.glb"
    files.refuse_overwriting(arguments.inputs, [output])
    first = next(one for one in arguments.inputs if one.stem == result.input.stem)
    if first != result.input:
        raise SwaykitError(f"would overwrite the export of {first}; rename one of them")
    scene, options = _open(arguments, result)
    if (arguments.setup or arguments.auto) and has_bake(scene):
        # The keys in the file are from other settings.
        finish(bake(scene, replace(options, actions=(), all_actions=False, tolerance=0)))
    work = export.export(scene, output, options, tuple(arguments.inputs), arguments.wait)
    _report_export(finish(work), result)


def _report_export(exported: export.ExportResult, result: Result) -> None:
    result.note(exported.warnings)
    result.outputs += exported.outputs
    result.clips = [clip.to_json() for clip in exported.clips]
    told = [f"{one.name} ({one.seconds:.3f} s{', loops' * one.loop})" for one in exported.clips]
    result.summary = f"{exported.outputs[0]}: {', '.join(told) or 'no clips'}"
    if exported.props:
        result.summary += f"\n{exported.outputs[1]}: props: {exported.props}"
    if game := exported.game:
        result.spawnite = {"notes": game.notes, "lines": game.lines}
        result.summary += "".join(f"\nSpawnite: {note}" for note in game.notes)
        result.summary += "".join(f"\n    {line}" for line in game.lines)


def _demo(arguments: Namespace, result: Result) -> None:
    scene = open_file.start_empty()
    demo.build(scene)
    blend = arguments.output / "harbor.blend"
    options = Options(loop=arguments.loop, fps=arguments.fps, tolerance=arguments.tolerance)
    with open_file.saving_copy(blend):
        _report_export(finish(export.export(scene, blend.with_suffix(".glb"), options)), result)
    result.outputs.append(blend)
    result.summary += f"\n{blend}: open it in Blender, with Swaykit installed, and press play"
