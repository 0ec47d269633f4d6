"""This module notices when the artist edits a property that one of Swaykit's drivers controls."""

from contextlib import suppress

from ..blender.rna import numbers_at
from . import drivers
from .model import ScalarProperty


class DrivenEdits:
    """This class keeps the artist's edits to properties that Swaykit's drivers control.

    The driver would overwrite such an edit at the next evaluation. So the edited number is stored
    as the artist's value, which is the value that animators and tweens start from.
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
        """Store each value that has changed since `remember_values` as the artist's value.

        The result tells whether any value has changed.
        """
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
        """Finish a mouse drag: keep the values that `adopt` stored, or undo them if `canceled`.

        When a drag is canceled, Blender puts back the driver's output that was showing before it.
        That is not the artist's earlier value, so this restores that value.
        """
        if canceled:
            before = [(self._scalars[index], value) for index, value in self._before_drag.items()]
            drivers.store_artists_values(before)
        self._before_drag = {}
