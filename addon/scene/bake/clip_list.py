"""The list of a scene's clips, and previewing one."""

from typing import Any

from ...motion.settings import CLIP, defaults
from ..clips import clip_library
from ..clips.clip_jobs import Options, clip_job
from ..stored import settings as stored
from ..stored.timeline import timeline_of
from . import bake_clips


def refresh(scene: Any) -> int:
    """List every clip. One that is gone stays while it has settings. Returns how many there are."""
    library, settings = clip_library.library(scene), stored.clip_settings(scene)
    scene.swaykit.clips.clear()
    for name in sorted(library.keys() | settings.keys()):
        if name in library or settings[name] != defaults(CLIP):
            stored.set_clip(scene, name, settings.get(name, {}))
    return len(library)


def play(scene: Any, name: str) -> None:
    """Assign a clip's actions, and give the preview its range, loop and travel."""
    (clip,) = clip_library.find(scene, [name])
    stored.set_clip(scene, name, {})
    job = clip_job(clip, stored.clip_settings(scene)[name], timeline_of(scene), Options())
    bake_clips.leave_playing(scene, job, clip.takes)
