"""This module is the command line, which runs as `swaykit` and as `blender --command swaykit`."""

import argparse
import gc
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from . import cli_workers
from .errors import SwaykitError
from .formats import report
from .formats.report import Result

BPY_HELP = (
    "Blender's bpy module does not load: {error}\n"
    "On Debian or Ubuntu, run: sudo apt-get install libx11-6 libxrender1 libxfixes3 libxi6 "
    "libxkbcommon0 libsm6 libgl1 libgomp1 libxxf86vm1"
)


def _in_range(kind: type[float], low: float, high: float) -> Callable[[str], float]:
    """Return an argparse type that accepts an int or a float, by `kind`, from `low` to `high`."""

    def parse(text: str) -> float:
        with suppress(ValueError):
            if low <= kind(text) <= high:
                return kind(text)
        raise argparse.ArgumentTypeError(f"must be a number from {low} to {high}, not {text!r}")

    return parse


def _parser() -> argparse.ArgumentParser:
    """Return the parser of all four commands and their flags."""
    description = "Springs and idle motion for games."
    parser = argparse.ArgumentParser(prog="swaykit", description=description)
    # These defaults make a command with no inputs or no `--jobs` flag run in this process.
    parser.set_defaults(inputs=[None], jobs=1, worker=None)
    add_command = parser.add_subparsers(dest="command", required=True).add_parser
    input_help = "a .blend, .glb, .gltf, .vrm or .fbx file"

    demo = add_command("demo", help="build the sample scene, save it and export it")
    demo.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    check = add_command("check", help="list every problem; write nothing")
    check.add_argument("inputs", type=Path, nargs=1, metavar="INPUT", help=input_help)
    bake = add_command("bake", help="write a copy with the motion as keyframes")
    bake.add_argument("inputs", type=Path, nargs=1, metavar="INPUT", help=input_help)
    bake.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.blend")
    export = add_command("export", help="write DIR/<input name>.<format>, and a map of any props")
    add = export.add_argument
    add("inputs", type=Path, nargs="+", metavar="INPUT", help=input_help)
    add("-o", "--output", type=Path, required=True, metavar="DIR")
    add("--spawnite", type=Path, metavar="GAME_DIR", help="also write the props into this game")
    springs_help = "keyframes, or springs that the game simulates"
    add("--springs", choices=["baked", "live"], default="baked", help=springs_help)
    add("--shared-keys", action="store_true", help="give all channels the same key times")
    add("--format", choices=["glb", "gltf", "vrm", "fbx"], default="glb", help="the kind of file")
    add("--engine", choices=["unity", "unreal"], help="whose axes and units an FBX file gets")
    add("--deform-only", action="store_true", help="only the bones that deform, under one root")
    add("--split-clips", action="store_true", help="a file for each clip, and one for the meshes")
    add("--map-only", action="store_true", help="only the map and its models")
    add("--shared-textures", action="store_true", help="store the textures of a map's models once")
    add("--selected", action="store_true", help="only the objects that are selected in the .blend")
    add("--collection", default="", metavar="NAME", help="only the objects of this collection")
    add("--gltf-preset", default="", metavar="NAME", help="a preset of Blender's glTF exporter")
    pointers_help = "animate materials and lights with KHR_animation_pointer, or leave that out"
    add("--pointers", action=argparse.BooleanOptionalAction, help=pointers_help)
    add("--jobs", type=_in_range(int, 1, 256), default=1, metavar="N", help="inputs at a time")
    add("--worker", type=int, help=argparse.SUPPRESS)  # The index of a worker process's input.

    for command in (check, bake, export):
        add = command.add_argument
        add("--setup", type=Path, metavar="FILE", help="apply a setup file first")
        clips_help = "add the clips of other files that have the same skeleton"
        add("--clips-from", type=Path, nargs="+", action="extend", metavar="FILE", help=clips_help)
        add("--auto", action="store_true", help="give tails, ears, hair and capes springs")
        add("--add-bones", action="store_true", help="with --auto, rig cloth that has no bones")
        either = command.add_mutually_exclusive_group().add_argument
        either("--action", action="append", default=[], metavar="NAME", help="a clip; may repeat")
        either("--all-actions", action="store_true", help="one clip for each action")
        add("--close-loops", action="store_true", help="blend away the gap in a cycle's own keys")
        add("--allow-scripts", action="store_true", help="run a .blend's scripts and drivers")

    loop_help = "force looping or not; by default a clip loops if it ends about as it starts"
    fps_help = "keys a second; by default the source's rate"
    keys_help = "drop keys while every tip stays this near; 0 keeps all; by default up to 0.1 mm"
    for command in (demo, check, bake, export):
        add = command.add_argument
        add("--loop", action=argparse.BooleanOptionalAction, help=loop_help)
        add("--fps", type=_in_range(float, 1, 1000), metavar="N", help=fps_help)
        add("--tolerance", type=_in_range(float, 0, 1000), metavar="METERS", help=keys_help)
        add("--strict", action="store_true", help="fail on any warning, and write nothing")
        add("--json", action="store_true", help="print a report as JSON, and nothing else")
    return parser


@contextmanager
def _private_streams() -> Iterator[tuple[TextIO, TextIO]]:
    """Yield copies of standard output and standard error, and silence what Blender prints.

    Blender's C code buffers what it prints until exit, so standard output is never restored.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    with (
        os.fdopen(os.dup(1), "w", errors="backslashreplace") as out,
        os.fdopen(os.dup(2), "w", errors="backslashreplace") as err,
        Path(os.devnull).open("w") as null_device,
    ):
        os.dup2(null_device.fileno(), 1)
        os.dup2(null_device.fileno(), 2)
        try:
            yield out, err
        finally:
            sys.stderr.flush()
            os.dup2(err.fileno(), 2)


def _results(arguments: argparse.Namespace, out: TextIO) -> Iterator[Result]:
    """Return an iterator that runs the command on each input file and yields the file's result.

    With `--jobs`, worker processes do the work. A worker runs only its own input, and uses `out` to
    ask its parent process for permission to write a map.
    """
    inputs, worker_index = arguments.inputs, arguments.worker
    if worker_index is not None:
        inputs = [inputs[worker_index]]
    elif arguments.jobs > 1 and len(inputs) > 1:
        return cli_workers.export_all(arguments.argv, inputs, arguments.jobs)
    from . import cli_commands  # It imports bpy, which `--help` must not need.

    def wait_to_write() -> None:
        if worker_index is not None:
            print(cli_workers.WRITE_REQUEST, end="", file=out, flush=True)
            if sys.stdin.read() != cli_workers.WRITE_PERMISSION:
                text = "the export that started this one was stopped"
                raise SwaykitError(text, code="blender-stopped")

    arguments.wait = wait_to_write
    return (cli_commands.execute(arguments, path) for path in inputs)


def _execute(arguments: argparse.Namespace, out: TextIO, err: TextIO) -> int:
    """Run the command, print each input's result as it comes, and return the exit code."""
    results, count = [], len(arguments.inputs)
    progress_stream = err if arguments.json else out
    for result in _results(arguments, out):
        results.append(result)
        for level, texts in (("warning", result.warnings), ("error", result.errors)):
            for text in texts:
                print(f"swaykit: {level}: {text}", file=err, flush=True)
        for line in () if arguments.json else result.auto:
            print(line, file=out)
        if count > 1:
            line = f"{result.input}: failed" if result.errors else result.summary
            print(f"[{len(results)}/{count}] {line}", file=progress_stream, flush=True)
        elif not arguments.json and not result.errors:
            print(result.summary, file=out, flush=True)
    succeeded = not any(result.errors for result in results)
    if arguments.json:
        header = {"version": report.VERSION, "command": arguments.command, "ok": succeeded}
        print(json.dumps(header | {"results": [result.to_json() for result in results]}), file=out)
    return 0 if succeeded else 1


def _wrong_export_flags(arguments: argparse.Namespace) -> Iterator[str]:
    """Yield a message for each flag of `export` that does not go with the others."""
    if arguments.format == "fbx":
        gltf_flags = {
            "--springs live": arguments.springs == "live",
            "--gltf-preset": arguments.gltf_preset,
            "--pointers": arguments.pointers,
        }
        for flag in filter(gltf_flags.get, gltf_flags):
            yield f"{flag} is for glTF, and cannot be used with --format fbx"
    elif arguments.engine:
        yield "--engine needs --format fbx"
    if arguments.map_only and arguments.split_clips:
        yield "--map-only writes no file of the scene, so it takes no --split-clips"
    if arguments.format == "vrm" and (arguments.selected or arguments.collection):
        yield "--format vrm writes a whole avatar, so it takes no --selected or --collection"
    if arguments.selected and all(path.suffix.lower() != ".blend" for path in arguments.inputs):
        yield "--selected needs a .blend file, as no other input has a selection"


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Return the parsed arguments, by default those of this process. Exit if they are invalid."""
    parser = _parser()
    arguments = parser.parse_args(argv)
    arguments.argv = sys.argv[1:] if argv is None else argv
    if arguments.command == "bake" and arguments.output.suffix != ".blend":
        parser.error(f"the output of bake must end in .blend, not {str(arguments.output)!r}")
    if vars(arguments).get("add_bones") and not arguments.auto:
        parser.error("--add-bones needs --auto")
    if arguments.command == "export" and (faults := list(_wrong_export_flags(arguments))):
        parser.error("; ".join(faults))
    return arguments


def run(argv: Sequence[str]) -> int:
    """Run a command in a Blender that has Swaykit registered, and return its exit code."""
    try:
        arguments = _parse(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    with _private_streams() as (out, err):
        return _execute(arguments, out, err)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the `swaykit` program on the bpy module, and end the process with its exit code."""
    arguments = _parse(argv)
    with _private_streams() as (out, err):
        try:
            from . import registration
        except ImportError as error:
            print(f"swaykit: error: {BPY_HELP.format(error=error)}", file=err)
            return 1
        try:
            registration.register()
        except SwaykitError as error:
            print(f"swaykit: error: {error}", file=err, flush=True)
            os._exit(1)
        gc.freeze()  # Each full collection would otherwise walk through all of bpy's modules.
        code = _execute(arguments, out, err)
    # bpy 4.2 crashes in its own clean-up once the glTF add-on has run. All output is closed by now.
    os._exit(code)
