"""The list of a scene's clips, and previewing one."""

from typing import Any

from ..motion.settings import CLIP, defaults
from . import bake_clips, clips, setup
from .jobs import Options, clip_job
from .timeline import timeline_of


def refresh(scene: Any) -> int:
    """List every clip. One that is gone stays while it has settings. Returns how many there are."""
    library, settings = clips.library(scene), setup.clip_settings(scene)
    scene.swaykit.clips.clear()
    for name in sorted(library.keys() | settings.keys()):
        if name in library or settings[name] != defaults(CLIP):
            setup.set_clip(scene, name, settings.get(name, {}))
    return len(library)


def play(scene: Any, name: str) -> None:
    """Assign a clip's actions, and give the preview its range, loop and travel."""
    (clip,) = clips.find(scene, [name])
    setup.set_clip(scene, name, {})
    job = clip_job(clip, setup.clip_settings(scene)[name], timeline_of(scene), Options())
    bake_clips.leave_playing(scene, job, clip.takes)
