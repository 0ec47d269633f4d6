"""What Swaykit tells a user about their input."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from heapq import nlargest

_LONGEST_MESSAGE = 2000

# difflib is slow, so it is given only this many names, and this much of each.
_MOST_COMPARED = 100


def _printable(text: str) -> str:
    """A name from a file can be of any length, and hold what Blender cannot show."""
    if len(text) > _LONGEST_MESSAGE:
        text = f"{text[: _LONGEST_MESSAGE // 2]}...{text[-_LONGEST_MESSAGE // 2 :]}"
    return text.encode(errors="backslashreplace").decode().replace("\0", "\\0")


class SwaykitError(Exception):
    """A fault in the input. Each message names the file, object or bone, and the field."""

    def __init__(self, *messages: str) -> None:
        self.messages = tuple(map(_printable, messages))
        super().__init__("\n".join(self.messages))


@dataclass(frozen=True)
class Problem:
    """Something wrong in a scene. An error stops a bake or an export; a warning does not."""

    object: str
    bone: str | None
    text: str
    is_error: bool = True
    kind: str = "Object"
    fix: str = ""
    """The name of what mends it, if something can."""

    def __str__(self) -> str:
        bone = "" if self.bone is None else f', bone "{self.bone}"'
        return f'{self.kind} "{self.object}"{bone}: {self.text}'


def raise_errors(problems: Iterable[Problem]) -> None:
    if errors := [str(problem) for problem in problems if problem.is_error]:
        raise SwaykitError(*errors)


class BadAnimation(SwaykitError):
    """A fault that shows only once the animation is sampled."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(str(problem))
        self.problem = problem

    @staticmethod
    def not_a_number(obj: str, bone: str | None, what: str, frame: float) -> "BadAnimation":
        return BadAnimation(Problem(obj, bone, f"{what} is not a number (NaN) at frame {frame:g}"))


def nearest(name: str, names: Iterable[str]) -> str:
    """The end of a message about an unknown name, which offers the nearest valid one."""
    by_folded = {other[:_MOST_COMPARED].casefold(): other for other in names}
    name = name[:_MOST_COMPARED].casefold()
    pairs = {name[start : start + 2] for start in range(len(name))}
    likely = nlargest(_MOST_COMPARED, by_folded, lambda one: sum(map(one.__contains__, pairs)))
    found = get_close_matches(name, likely, n=1, cutoff=0)
    return f'; the nearest is "{by_folded[found[0]]}"' if found else "; there are none"
