"""Exports each input in a process of its own, several at a time."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

from .formats.report import Result

TURN = "May I write?\n"
GO = "Yes\n"
"""A worker prints the one, and waits for the other."""

_MAIN = "from swaykit.addon.cli import main; main()"


def _command() -> list[str]:
    blender = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    return [blender, "--command", "swaykit"] if blender else [sys.executable, "-c", _MAIN]


def _export(call: list[str], path: Path, earlier: list[Future[Result]]) -> Result:
    """Inputs may share model files, so a worker with a map waits for those before it."""
    pipes = subprocess.PIPE
    with subprocess.Popen(
        call, stdin=pipes, stdout=pipes, stderr=subprocess.DEVNULL, text=True
    ) as worker:
        assert worker.stdin and worker.stdout
        for line in worker.stdout:
            if line == TURN:
                wait(earlier)
                with suppress(BrokenPipeError):
                    worker.stdin.write(GO)
                    worker.stdin.close()
            elif line.startswith('{"version"'):
                return Result(**json.loads(line)["results"][0] | {"input": path})
    return Result(path, errors=[f"{path}: Blender stopped with the code {worker.returncode}"])


def export_all(argv: Sequence[str], inputs: list[Path], jobs: int) -> Iterator[Result]:
    """In the order of the inputs. `argv` is the whole call, which starts with the command."""
    futures: list[Future[Result]] = []
    with ThreadPoolExecutor(jobs) as pool:
        for number, path in enumerate(inputs):
            call = [*_command(), argv[0], "--json", f"--worker={number}", *argv[1:]]
            futures.append(pool.submit(_export, call, path, futures[:]))
        try:
            yield from (future.result() for future in futures)
        finally:
            pool.shutdown(cancel_futures=True)
