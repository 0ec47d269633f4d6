"""This module holds the command line's report on one input file."""

from dataclasses import dataclass, field
from pathlib import Path

from ..errors import Problem
from .files import Json

VERSION = 1


@dataclass
class Result:
    """A `Result` collects what a command wrote for one input file, and what went wrong.

    The fields are the keys of the `--json` report, in the same order.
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

    def note(self, problems: list[Problem]) -> None:
        """Add each problem to the errors or to the warnings, unless it is already listed."""
        for problem in problems:
            messages = self.errors if problem.is_error else self.warnings
            message = f"{self.input}: {problem}" if self.input else str(problem)
            if message not in messages:
                messages.append(message)

    def to_json(self) -> Json:
        paths = {"input": self.input and str(self.input), "outputs": list(map(str, self.outputs))}
        data = vars(self) | paths
        return {key: value for key, value in data.items() if value or key != "spawnite"}
