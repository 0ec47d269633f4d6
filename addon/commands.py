"""What each command does."""

from argparse import Namespace
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import bpy

from .errors import Problem, SwaykitError
from .formats import files
from .scene import bake, bake_clips, check, demo, documents, export, jobs, live, setup_files, state
from .scene.jobs import Options


@dataclass
class Result:
    """How it went for one input."""

    input: Path | None
    summary: str = ""
    outputs: list[Path] = field(default_factory=list)
    clips: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    spawnite: dict[str, list[str]] | None = None

    def note(self, problems: list[Problem]) -> None:
        for problem in problems:
            (self.errors if problem.is_error else self.warnings).append(f"{self.input}: {problem}")

    def to_json(self) -> dict[str, Any]:
        return {
            "input": self.input and str(self.input),
            "outputs": list(map(str, self.outputs)),
            "clips": self.clips,
            "errors": self.errors,
            "warnings": self.warnings,
        } | ({"spawnite": self.spawnite} if self.spawnite else {})


def execute(arguments: Namespace) -> Iterator[Result]:
    """One result for each input. A bad input does not stop the others."""
    command = {"demo": _demo, "check": _check, "bake": _bake, "export": _export}[arguments.command]
    for path in getattr(arguments, "inputs", [None]):
        result = Result(path)
        try:
            with live.suspended():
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
        yield result


def _open(arguments: Namespace, result: Result) -> tuple[Any, Options]:
    assert result.input
    scene = documents.open_input(result.input, allow_scripts=arguments.allow_scripts)
    if arguments.setup:
        setup_files.load(scene, arguments.setup)
    state.view_layer(scene).update()
    if bpy.app.autoexec_fail:
        text = "its scripts and Python drivers were not run; --allow-scripts runs them"
        result.warnings.append(f"{result.input}: {text}")
    return scene, Options(
        actions=tuple(arguments.action),
        all_actions=arguments.all_actions,
        loop=arguments.loop,
        fps=arguments.fps,
        imported=documents.is_imported(result.input),
        spawnite=vars(arguments).get("spawnite"),
    )


def _check(arguments: Namespace, result: Result) -> None:
    result.note(check.check(*_open(arguments, result)))
    count = len(result.warnings)
    result.summary = f"{result.input}: " + (f"warnings: {count}" if count else "no problems")


def _bake(arguments: Namespace, result: Result) -> None:
    files.refuse_overwriting(arguments.inputs, [arguments.output])
    scene, options = _open(arguments, result)
    planned = list(jobs.plan(scene, options, plain_library=False))
    for job, baked in zip(planned, bake_clips.bake_all(scene, planned), strict=True):
        result.note([one for one in baked.warnings if str(one) not in "".join(result.warnings)])
        result.clips.append(asdict(job.summary()) | {"actions": baked.actions})
    documents.save_copy(arguments.output)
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
    if arguments.setup and bake.is_baked(scene):
        # The keys in the file are from other settings.
        job = next(
            jobs.plan(scene, replace(options, actions=(), all_actions=False), plain_library=False)
        )
        bake.bake(scene, job.timeline, job.frames)
    _write_glb(scene, output, options, result, tuple(arguments.inputs))


def _write_glb(
    scene: Any, output: Path, options: Options, result: Result, inputs: tuple[Path, ...] = ()
) -> None:
    exported = export.export(scene, output, options, inputs)
    result.note(exported.warnings)
    result.outputs += exported.outputs
    result.clips = [asdict(clip) for clip in exported.clips]
    told = [f"{one.name} ({one.seconds:.3f} s{', loops' * one.loop})" for one in exported.clips]
    result.summary = f"{output}: {', '.join(told) or 'no clips'}"
    if exported.props:
        result.summary += f"\n{exported.outputs[1]}: props: {exported.props}"
    if game := exported.game:
        result.spawnite = {"notes": game.notes, "lines": game.lines}
        result.summary += "".join(f"\nSpawnite: {note}" for note in game.notes)
        result.summary += "".join(f"\n    {line}" for line in game.lines)


def _demo(arguments: Namespace, result: Result) -> None:
    scene = documents.start_empty()
    demo.build(scene)
    blend = arguments.output / "harbor.blend"
    options = Options(loop=arguments.loop, fps=arguments.fps)
    _write_glb(scene, blend.with_suffix(".glb"), options, result)
    documents.save_copy(blend)
    result.outputs.append(blend)
    result.summary += f"\n{blend}: open it in Blender, with Swaykit installed, and press play"
