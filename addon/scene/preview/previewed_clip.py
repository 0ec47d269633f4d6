"""This module keeps what the preview of one clip needs to know of the scene's other clips."""

from collections.abc import Sequence
from contextlib import suppress

from bpy.types import Scene

from ...errors import Problem, SwaykitError
from ...motion.springs.transitions import ClipEnds
from ...progress import Work
from ..blender import temp_data
from ..clips.clip_catalog import ClipCatalog
from ..clips.spring_states import SpringStates
from ..springs.model import Rig
from .staleness import InputWatch


class PreviewedClip:
    """A `PreviewedClip` has the catalog of clips for as long as Preview Clip shows one of them.

    Sampling every clip takes too long to do after each edit of a setting. So a clip's samples are
    kept until its actions, an armature or a mesh are edited.
    """

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._name: str | None = None
        self._catalog: ClipCatalog | None = None
        self._actions: set[int] = set()
        self._shapes: set[int] = set()

    @property
    def problems(self) -> list[Problem]:
        return self._catalog.problems if self._catalog else []

    def refresh(self, name: str | None, inputs: InputWatch, edited: set[int], anew: bool) -> bool:
        """Read the clips again, and tell whether a change to them makes the cached swings stale.

        `name` is the previewed clip, if any. `edited` has the session_uid of each data-block that
        was edited. With `anew`, no sample is kept.
        """
        earlier, was_edited = self._catalog, not edited.isdisjoint(self._actions)
        self._name, self._catalog = name, ClipCatalog(self._scene) if name else None
        if self._catalog is None:
            self._actions = set()
            return False
        if earlier and not anew and edited.isdisjoint(self._shapes):
            self._catalog.keep_from(earlier, edited)
        clips = self._catalog.clips.values()
        self._actions = set(inputs.watch(s.action for c in clips for s in c.actions.values()))
        self._shapes = set(inputs.watch(obj.data for obj in self._catalog.body if obj.data))
        return was_edited or not earlier or earlier.clips != self._catalog.clips

    def drop_cache(self) -> None:
        """Have every clip sampled again, unless this is a render's own thread."""
        if self._catalog and temp_data.on_main_thread():
            self._catalog = ClipCatalog(self._scene)

    def find_ends(self, rigs: Sequence[Rig]) -> Work[ClipEnds]:
        """Return how the springs of these rigs start and end in what the preview plays."""
        if self._catalog and self._name in self._catalog.clips:
            with suppress(SwaykitError):  # A clip that is too long to export plays by itself.
                return (yield from SpringStates(self._catalog).ends(self._name, rigs))
        return ClipEnds()
