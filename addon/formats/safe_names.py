"""Names that are safe as file names and in generated code."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_LONGEST = 48

# Windows keeps these for devices, whatever their suffix.
_RESERVED = re.compile("con|prn|aux|nul|(com|lpt)[0-9]")


def slug(name: str) -> str:
    """Lowercase words joined by dashes."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    text = "-".join(re.findall("[a-z0-9]+", letters.lower()))[:_LONGEST].rstrip("-") or "prop"
    return f"{text}-prop" if _RESERVED.fullmatch(text) else text


def without_number(name: str) -> str:
    """A slug, less the number that tells copies apart."""
    return slug(re.sub("-[0-9]+$", "", name))


class Unique:
    """Hands out names, with a number on each repeat."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken, self._tries = set(taken), Counter[str]()

    def __call__(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._tries[wanted] += 1
            name = f"{wanted}-{self._tries[wanted] + 1}"
        self._taken.add(name)
        return name
