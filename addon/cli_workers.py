"""This module runs `export --jobs`: each input in its own worker process, several at a time."""

import json
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen

from .errors import Problem
from .formats.report import Result

WRITE_REQUEST = "May I write?\n"
"""A worker prints this line to ask its parent process whether it may write its files."""
WRITE_PERMISSION = "Yes\n"
"""The parent process answers with this line once the workers for all earlier inputs are done."""

_MAIN = "from swaykit.addon.cli import main; main()"


def _swaykit_command() -> list[str]:
    """Return the command that starts Swaykit as this process runs it: in Blender, or in Python."""
    blender = sys.modules["bpy"].app.binary_path if "bpy" in sys.modules else ""
    return [blender, "--command", "swaykit"] if blender else [sys.executable, "-c", _MAIN]


def _run_worker(command: list[str], path: Path, earlier: list[Future[Result]]) -> Result:
    """Export the input at `path` in a worker process, and return the result that it prints.

    `command` starts the worker. The maps of several inputs may use the same model files, so a
    worker may write a map only after `earlier`, the exports of the inputs before it, have ended.
    """
    with Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, text=True) as worker:
        assert worker.stdin and worker.stdout
        for line in worker.stdout:
            if line == WRITE_REQUEST:
                wait(earlier)
                with suppress(BrokenPipeError):
                    worker.stdin.write(WRITE_PERMISSION)
                    worker.stdin.close()
            elif line.startswith('{"version"'):
                return Result.from_json(json.loads(line)["results"][0], path)
    result, text = Result(path), f"Blender stopped with the code {worker.returncode}"
    result.note([Problem.file_error("blender-stopped", path, text)])
    return result


def export_all(argv: Sequence[str], inputs: list[Path], jobs: int) -> Iterator[Result]:
    """Export the inputs in up to `jobs` workers at a time, and yield the results in input order.

    `argv` holds all the arguments of the command line, and starts with the word "export".
    """
    futures: list[Future[Result]] = []
    with ThreadPoolExecutor(jobs) as pool:
        for index, path in enumerate(inputs):
            command = [*_swaykit_command(), argv[0], "--json", f"--worker={index}", *argv[1:]]
            futures.append(pool.submit(_run_worker, command, path, futures[:]))
        try:
            yield from (future.result() for future in futures)
        finally:
            pool.shutdown(cancel_futures=True)
