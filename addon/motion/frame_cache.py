"""A store of consecutive frames, of bounded size."""

from bisect import bisect_right
from typing import Generic

from .arrays import Record, join, pick

MOST_KEPT = 5_000_000
"""Springs times frames that a cache holds. At under 100 bytes each, that is under 500 MB."""

# Pieces that are shorter than this are joined, as each has some bytes of its own.
_SHORT = 64


def frames_kept(springs: int) -> int:
    return max(MOST_KEPT // max(springs, 1), 2 * _SHORT)


class Reel(Generic[Record]):
    """Holds the frames from `first` up to `stop`. Each array in a piece is (frames, ...)."""

    def __init__(self) -> None:
        self.first = self.stop = 0
        self._starts: list[int] = []
        self._pieces: list[Record] = []

    def __contains__(self, frame: int) -> bool:
        return self.first <= frame < self.stop

    def add(self, piece: Record, count: int, most: int) -> None:
        """`count` more frames. The earliest pieces are dropped, to leave no more than `most`."""
        if self._pieces and self.stop - self._starts[-1] < _SHORT:
            self._pieces[-1] = join([self._pieces[-1], piece])
        else:
            self._starts.append(self.stop)
            self._pieces.append(piece)
        self.stop += count
        while self.stop - self.first > most and len(self._pieces) > 1:
            del self._starts[0], self._pieces[0]
            self.first = self._starts[0]

    def at(self, frame: int) -> Record:
        number = bisect_right(self._starts, frame) - 1
        return pick(self._pieces[number], frame - self._starts[number])

    def between(self, start: int, stop: int) -> Record:
        numbers = range(bisect_right(self._starts, start) - 1, bisect_right(self._starts, stop - 1))
        spans = ((self._pieces[one], self._starts[one]) for one in numbers)
        return join([pick(piece, slice(max(start - at, 0), stop - at)) for piece, at in spans])
