"""This module notices when the artist edits a property that one of Swaykit's drivers controls."""

from contextlib import suppress

from ..blender.rna import numbers_at
from . import drivers
from .model import ScalarProperty


class DrivenEdits:
    """This class turns an edit of a driven number into the artist's own value of that number.

    Otherwise the driver would overwrite the edit at the next evaluation.
    """

    def __init__(self, scalars: list[ScalarProperty]) -> None:
        self._scalars = scalars
        self._evaluated: list[float] = []
        self._before_drag: dict[int, float] = {}

    def _present_values(self) -> list[float]:
        with suppress(ReferenceError, ValueError, IndexError, TypeError):
            return [numbers_at(scalar.owner, scalar.path)[scalar.index] for scalar in self._scalars]
        return []

    def remember_values(self) -> None:
        """Remember what the drivers have written. Call it after each evaluation."""
        self._evaluated = self._present_values()

    def adopt(self) -> bool:
        """Keep each value that has changed since then as the artist's. Tell whether any has."""
        values = self._present_values() if self._evaluated else []
        edited = [index for index, value in enumerate(values) if value != self._evaluated[index]]
        for index in edited:
            scalar = self._scalars[index]
            before = drivers.artists_value(scalar.owner, scalar.path, scalar.index)
            self._before_drag.setdefault(index, before)
        drivers.store_artists_values([(self._scalars[index], values[index]) for index in edited])
        self._evaluated = []
        return bool(edited)

    def end_drag(self, *, canceled: bool) -> None:
        """Confirm the adopted values, or for a canceled drag go back to those from before it.

        Blender itself puts back only the driven value that was showing.
        """
        if canceled:
            before = [(self._scalars[index], value) for index, value in self._before_drag.items()]
            drivers.store_artists_values(before)
        self._before_drag = {}
