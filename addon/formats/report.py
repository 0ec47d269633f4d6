"""What the command line tells of one input."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import Problem

VERSION = 1


@dataclass
class Result:
    input: Path | None
    summary: str = ""
    outputs: list[Path] = field(default_factory=list)
    clips: list[dict[str, Any]] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    auto: list[str] = field(default_factory=list)
    """What `--auto` set up."""
    spawnite: dict[str, list[str]] | None = None

    def note(self, problems: list[Problem]) -> None:
        for problem in problems:
            texts, text = (
                self.errors if problem.is_error else self.warnings,
                f"{self.input}: {problem}" if self.input else str(problem),
            )
            texts += [text] * (text not in texts)

    def to_json(self) -> dict[str, Any]:
        return {
            "input": self.input and str(self.input),
            "summary": self.summary,
            "outputs": list(map(str, self.outputs)),
            "clips": self.clips,
            "errors": self.errors,
            "warnings": self.warnings,
            "auto": self.auto,
        } | ({"spawnite": self.spawnite} if self.spawnite else {})
