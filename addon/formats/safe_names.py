"""This module makes names that are safe as file names and in generated code."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable

_MAX_LENGTH = 48
_MAX_FILE_BYTES = 100

# Windows reserves these names for devices, whatever their suffix.
_RESERVED = re.compile("con|prn|aux|nul|(com|lpt)[0-9]")


def is_reserved(file_name: str) -> bool:
    """Tell whether Windows reserves a file name, as it does "aux" and "AUX.json"."""
    return bool(_RESERVED.fullmatch(file_name.partition(".")[0].lower()))


def slug(name: str) -> str:
    """Convert a name to lowercase ASCII words joined by dashes, such as "old-boat-2"."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    text = "-".join(re.findall("[a-z0-9]+", letters.lower()))[:_MAX_LENGTH].rstrip("-") or "prop"
    return f"{text}-prop" if is_reserved(text) else text


def stem(name: str) -> str:
    """Return a data-block's name without a copy's suffix such as ".001"."""
    start, dot, suffix = name.rpartition(".")
    return start if dot and suffix.isdigit() else name


def stem_slug(name: str) -> str:
    return slug(stem(name))


def file_names(names: Iterable[str]) -> list[str]:
    """Return a file name for each name, as near to it as every file system allows.

    The results differ in more than their case, since Windows and macOS ignore that.
    """
    taken, results = Unique(), []
    for name in names:
        text = re.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", unicodedata.normalize("NFC", name))
        text = text.encode(errors="replace")[:_MAX_FILE_BYTES].decode(errors="ignore")
        text = text.replace("?", "_").rstrip(". ") or "_"
        text = f"_{text}" if is_reserved(text) else text
        results.append(text + taken(text.casefold()).removeprefix(text.casefold()))
    return results


def without_number(name: str) -> str:
    """Return a slug without the trailing number that tells copies apart."""
    return slug(re.sub("-[0-9]+$", "", name))


class Unique:
    """A `Unique` hands out names that are not taken, by adding a number to each repeat."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken, self._repeats = set(taken), Counter[str]()

    def __contains__(self, name: object) -> bool:
        return name in self._taken

    def __call__(self, wanted: str) -> str:
        name = wanted
        while name in self._taken:
            self._repeats[wanted] += 1
            name = f"{wanted}-{self._repeats[wanted] + 1}"
        self._taken.add(name)
        return name
