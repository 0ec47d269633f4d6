"""This module reads the words in the names of bones and meshes, in any naming style."""

import re
from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from unicodedata import normalize


@lru_cache(maxsize=4096)
def words(name: str) -> frozenset[str]:
    """Return the lowercase words in a name such as "mixamorig:LeftEar_01".

    The result also has each two neighboring words joined, and every word without a plural s.
    """
    pieces = re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", normalize("NFKC", name).rpartition(":")[2])
    lower = [word.lower() for word in pieces]
    joined = [a + b for a, b in pairwise(lower)]
    return frozenset(form for word in lower + joined for form in (word, word.removesuffix("s")))


def keyword_in(name: str, keywords: Iterable[str]) -> str | None:
    """Return the first of `keywords` that a name has. A Japanese one can be anywhere in it."""
    found, text = words(name), normalize("NFKC", name)
    return next((word for word in keywords if word in (found if word.isascii() else text)), None)
