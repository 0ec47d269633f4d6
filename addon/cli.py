"""The command line, as `swaykit` and as `blender --command swaykit`."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from . import cli_workers
from .errors import SwaykitError
from .formats import report
from .formats.report import Result

BPY_HELP = (
    "Blender's bpy module does not load: {error}\n"
    "On Debian or Ubuntu, run: sudo apt-get install libx11-6 libxrender1 libxfixes3 libxi6 "
    "libxkbcommon0 libsm6 libgl1 libgomp1 libxxf86vm1"
)


def _number(kind: Any, low: float, high: float) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        with suppress(ValueError):
            if low <= kind(text) <= high:
                return kind(text)
        raise argparse.ArgumentTypeError(f"must be a number from {low} to {high}, not {text!r}")

    return parse


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="swaykit", description="Springs and idle motion for games."
    )
    commands = parser.add_subparsers(dest="command", required=True)
    kinds = "a .blend, .glb, .gltf, .vrm or .fbx file"

    demo = commands.add_parser("demo", help="build the sample scene, save it and export it")
    demo.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    check = commands.add_parser("check", help="list every problem; write nothing")
    check.add_argument("inputs", type=Path, nargs=1, metavar="INPUT", help=kinds)
    bake = commands.add_parser("bake", help="write a copy with the motion as keyframes")
    bake.add_argument("inputs", type=Path, nargs=1, metavar="INPUT", help=kinds)
    bake.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.blend")
    export = commands.add_parser(
        "export", help="write DIR/<input name>.glb, and a map of any props"
    )
    export.add_argument("inputs", type=Path, nargs="+", metavar="INPUT", help=kinds)
    export.add_argument("-o", "--output", type=Path, required=True, metavar="DIR")
    export.add_argument(
        "--spawnite", type=Path, metavar="GAME_DIR", help="also write the props into this game"
    )
    add = export.add_argument
    add(
        "--springs",
        choices=["baked", "live"],
        default="baked",
        help="keyframes, or VRMC_springBone",
    )
    add("--shared-keys", action="store_true", help="give all channels the same key times")
    add("--jobs", type=_number(int, 1, 256), default=1, metavar="N", help="inputs at a time")
    add("--worker", type=int, help=argparse.SUPPRESS)

    for command in (check, bake, export):
        add = command.add_argument
        add("--setup", type=Path, metavar="FILE", help="apply a setup file first")
        add("--auto", action="store_true", help="give tails, ears, hair and capes springs")
        which = command.add_mutually_exclusive_group().add_argument
        which("--action", action="append", default=[], metavar="NAME", help="a clip; may repeat")
        which("--all-actions", action="store_true", help="one clip for each action")
        add("--allow-scripts", action="store_true", help="run a .blend's scripts and drivers")
    for command in (demo, check, bake, export):
        add = command.add_argument
        add(
            "--loop",
            action=argparse.BooleanOptionalAction,
            help="force looping or not; by default a clip loops when it ends as it starts",
        )
        add(
            "--fps",
            type=_number(float, 1, 1000),
            metavar="N",
            help="keys a second; by default the source's rate",
        )
        add(
            "--tolerance",
            type=_number(float, 0, 1000),
            metavar="METERS",
            help="drop keys while every tip stays this near; 0 keeps all; by default up to 0.1 mm",
        )
        add("--json", action="store_true", help="print a report as JSON, and nothing else")
    return parser


@contextmanager
def _own_streams() -> Iterator[tuple[TextIO, TextIO]]:
    """The standard output and error, with Blender's chatter on them switched off.

    Blender's C code buffers what it prints until exit, so its output is never switched on again.
    """
    sys.stdout.flush()
    sys.stderr.flush()
    with (
        os.fdopen(os.dup(1), "w", errors="backslashreplace") as out,
        os.fdopen(os.dup(2), "w", errors="backslashreplace") as err,
        Path(os.devnull).open("w") as nowhere,
    ):
        os.dup2(nowhere.fileno(), 1)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield out, err
        finally:
            sys.stderr.flush()
            os.dup2(err.fileno(), 2)


def _results(arguments: argparse.Namespace, out: TextIO) -> Iterator[Result]:
    inputs, number = vars(arguments).get("inputs", [None]), vars(arguments).get("worker")
    if number is None and _uses_workers(arguments):
        return cli_workers.export_all(arguments.argv, inputs, arguments.jobs)
    from . import cli_commands

    def wait() -> None:
        if number is not None:
            print(cli_workers.TURN, end="", file=out, flush=True)
            if sys.stdin.read() != cli_workers.GO:
                raise SwaykitError("the export that started this one was stopped")

    arguments.wait = wait
    return (
        cli_commands.execute(arguments, one)
        for one in (inputs if number is None else [inputs[number]])
    )


def _uses_workers(arguments: argparse.Namespace) -> bool:
    return arguments.command == "export" and arguments.jobs > 1 and len(arguments.inputs) > 1


def _execute(arguments: argparse.Namespace, out: TextIO, err: TextIO) -> int:
    results, count = [], len(vars(arguments).get("inputs", ()))
    for result in _results(arguments, out):
        results.append(result)
        for level, texts in (("warning", result.warnings), ("error", result.errors)):
            for text in texts:
                print(f"swaykit: {level}: {text}", file=err, flush=True)
        for line in () if arguments.json else result.auto:
            print(line, file=out)
        if count > 1:
            line = f"{result.input}: failed" if result.errors else result.summary
            print(
                f"[{len(results)}/{count}] {line}", file=err if arguments.json else out, flush=True
            )
        elif not arguments.json and not result.errors:
            print(result.summary, file=out, flush=True)
    succeeded = not any(result.errors for result in results)
    if arguments.json:
        whole = {"version": report.VERSION, "command": arguments.command, "ok": succeeded}
        print(json.dumps(whole | {"results": [one.to_json() for one in results]}), file=out)
    return 0 if succeeded else 1


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = _parser()
    arguments = parser.parse_args(argv)
    arguments.argv = sys.argv[1:] if argv is None else argv
    if arguments.command == "bake" and arguments.output.suffix != ".blend":
        parser.error(f"the output of bake must end in .blend, not {str(arguments.output)!r}")
    return arguments


def run(argv: Sequence[str]) -> int:
    """Run a command in a Blender that has Swaykit registered, and return its exit code."""
    try:
        arguments = _parse(argv)
    except SystemExit as stop:
        return int(stop.code or 0)
    with _own_streams() as (out, err):
        return _execute(arguments, out, err)


def main(argv: Sequence[str] | None = None) -> int:
    """The `swaykit` program, on the bpy module. It ends the process."""
    arguments = _parse(argv)
    with _own_streams() as (out, err):
        try:
            from . import registration
        except ImportError as error:
            print(f"swaykit: error: {BPY_HELP.format(error=error)}", file=err)
            return 1
        registration.register()
        code = _execute(arguments, out, err)
    # bpy 4.2 crashes in its own clean-up once the glTF add-on has run. All output is closed by now.
    os._exit(code)
