"""This module holds the command line's report on one input file."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import Problem, printable
from .files import Json

VERSION = 1

# These keys are in the report only when they have something to say.
_OPTIONAL = ("spawnite", "unchanged", "removed", "leftOut")


@dataclass
class Result:
    """A `Result` collects what a command wrote for one input file, and what went wrong.

    The fields but `paths` are the keys of the `--json` report, in the same order.
    """

    input: Path | None
    summary: str = ""
    outputs: list[Path] = field(default_factory=list)
    clips: list[Json] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    auto: list[str] = field(default_factory=list)
    """These lines describe the springs that `--auto` set up."""
    spawnite: dict[str, list[str]] | None = None
    """These are the notes and the lines of code that an export to a Spawnite game gives."""
    problems: list[Json] = field(default_factory=list)
    """There is one of these for each text in `errors` and `warnings`, in the order found."""
    unchanged: list[Path] = field(default_factory=list)
    """These outputs already had the right contents, and were not written again."""
    removed: list[Path] = field(default_factory=list)
    left_out: list[Json] = field(default_factory=list)
    """Each of these has an "object" that is not wholly in the map, and the "reason"."""
    paths: tuple[Path, ...] = ()
    """These are the other files and folders that the command names, such as the setup file."""

    def note(self, problems: Iterable[Problem]) -> None:
        """Add each problem to the errors or to the warnings, unless it is already listed."""
        listed = {(entry["severity"], entry["message"]) for entry in self.problems}
        for problem in problems:
            entry = self._entry(problem)
            if (key := (entry["severity"], entry["message"])) not in listed:
                listed.add(key)
                self.problems.append(entry)
                (self.errors if problem.is_error else self.warnings).append(entry["message"])

    def _entry(self, problem: Problem) -> Json:
        """Return a problem as the report has it. Its message begins with the file that it is in."""
        message = str(problem)
        file = problem.file or self._file_named_by(message)
        if not file and self.input:
            file, message = str(self.input), f"{self.input}: {message}"
        names_clip = problem.kind == "Clip" and not problem.clip
        texts = {
            "severity": "error" if problem.is_error else "warning",
            "code": problem.code,
            "message": message,
            "file": file,
            "object": "" if names_clip else problem.object,
            "bone": problem.bone,
            "clip": problem.object if names_clip else problem.clip,
            "field": problem.field,
        }
        return {key: printable(text) if text else None for key, text in texts.items()}

    def _file_named_by(self, message: str) -> str:
        """Return the path that begins a message, if the command names it or a folder above it."""
        paths = [str(path) for path in (self.input, *self.paths) if path]
        for path in paths:
            if message.startswith(f"{path}: "):
                return path
        for path in paths:
            if message.startswith(path + os.sep):
                return path + message.removeprefix(path).partition(": ")[0]
        return ""

    @staticmethod
    def from_json(data: Json, path: Path) -> "Result":
        """Return the result that a worker process has reported for the input at `path`."""
        values = {"left_out" if key == "leftOut" else key: value for key, value in data.items()}
        values["input"] = path
        return Result(**values)

    def to_json(self) -> Json:
        data = {key: value for key, value in vars(self).items() if key not in ("paths", "left_out")}
        data |= {key: list(map(str, data[key])) for key in ("outputs", "unchanged", "removed")}
        data |= {"input": self.input and str(self.input), "leftOut": self.left_out}
        return {key: value for key, value in data.items() if value or key not in _OPTIONAL}
