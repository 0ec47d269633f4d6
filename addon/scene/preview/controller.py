"""The handlers that keep the previews running."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import wraps
from inspect import currentframe
from math import inf
from threading import get_ident
from time import perf_counter
from traceback import walk_stack
from typing import Any

import bpy
import numpy as np

from ...errors import BadAnimation, Problem
from ..animators import drivers
from ..blender import helper_rig, rna, temp_data
from ..idle import sea_modifier
from ..idle.evaluate import IdleEvaluator
from ..springs.simulate import RESULT_CACHE
from ..stored import settings as stored
from . import render_lock, running, ui_state
from .scene_preview import Preview
from .shake import ShakeHandle
from .shared_objects import refresh_among
from .usage_watch import UsageWatch

_POLL_SECONDS = 0.1

# The longest that the window waits for the simulation at a time.
_PATIENCE_SECONDS = 0.2

_previews: dict[int, Preview] = {}
_sentries: defaultdict[int, UsageWatch] = defaultdict(UsageWatch)
_paused_threads: list[int] = []
_waiting: set[int] = set()
_grips: dict[int, ShakeHandle] = {}
_render_thread: int | None = None
_is_taken_off = False
"""For a save or an undo, in the midst of which Blender may evaluate: for a thumbnail, say."""
_may_hold_previews = False
"""Whether the open file, or a step of its undo history, can have anything of a preview in it."""


@contextmanager
def _pause() -> Iterator[None]:
    """Swaykit's own frame changes and edits fire the handlers too."""
    _paused_threads.append(get_ident())
    try:
        yield
    finally:
        _paused_threads.remove(get_ident())


def _remove_everything() -> None:
    for preview in _previews.values():
        preview.stage.animators.adopt_edits()
    _previews.clear()
    _grips.clear()
    if not _may_hold_previews:
        return
    render_lock.unlock()
    drivers.release_all()
    for obj in bpy.data.objects:
        if obj.modifiers:
            sea_modifier.release(obj)
        for owner in helper_rig.owners_in(obj):
            if owner.constraints:
                helper_rig.release(owner)
    temp_data.remove(temp_data.all_blocks())


@contextmanager
def suspended() -> Iterator[None]:
    """No preview, and nothing of it in the data, for the length of a block."""
    global _may_hold_previews
    _may_hold_previews = True
    try:
        with _pause():
            _remove_everything()
            yield
    finally:
        _sentries.clear()  # They have missed the block's edits.
        _resume()


def _resume() -> None:
    """Have Blender call the handlers. Only there is the preview's own work not taken for edits."""
    if scene := bpy.context.scene:
        scene.update_tag()


def problems(scene: Any) -> list[Problem]:
    """What the preview last found wrong. It reads no Blender data, so a panel may call it."""
    preview = _previews.get(scene.session_uid)
    return preview.problems if preview else []


def idling(scene: Any) -> IdleEvaluator | None:
    """What the preview last worked out for idle motion and the sea."""
    return preview.stage.idle.idling if (preview := current(scene)) else None


def shares(scene: Any, obj: Any) -> dict[int, tuple[float, float]]:
    """For each of an object's animators that plays, the least and most that it has of anything."""
    return preview.stage.animators.shares(obj) if (preview := current(scene)) else {}


def current(scene: Any) -> Preview | None:
    """A scene's preview, unless edits have made it stale."""
    preview = _previews.get(scene.session_uid)
    return preview if preview and not preview.is_stale else None


def grip_in(scene: Any) -> ShakeHandle | None:
    """It is let go when the frame changes, and on a save, a render or an undo."""
    return _grips.get(scene.session_uid)


def set_grip(scene: Any, grip: ShakeHandle | None) -> None:
    _grips.pop(scene.session_uid, None)
    _grips.update({scene.session_uid: grip} if grip else {})
    scene.update_tag()


def frozen(scene: Any) -> list[str]:
    """The rigs that their `simulationDistance` holds still."""
    preview = _previews.get(scene.session_uid)
    return preview.frozen if preview else []


def _after_dragging() -> float | None:
    if ui_state.is_dragging() or _render_thread is not None:
        return _POLL_SECONDS
    _resume()
    return None


def _later() -> None:
    if not bpy.app.timers.is_registered(_after_dragging):
        bpy.app.timers.register(_after_dragging, first_interval=_POLL_SECONDS)


def _start_preview(scene: Any) -> Preview | None:
    """None for a scene that does not use Swaykit."""
    global _may_hold_previews
    uid = scene.session_uid
    is_first_look = uid not in _sentries
    # It may hold the child of what another scene's preview moves.
    is_used = bool(_previews) or _sentries[uid].sees_use(scene, rna.view_layer(scene).depsgraph)
    if not _previews and (is_used or is_first_look):
        # An autosave or an undo can bring a preview back.
        _may_hold_previews = _may_hold_previews or is_used or bool(temp_data.all_blocks())
        _remove_everything()
    if is_used:
        _sentries.pop(uid, None)
        _previews[uid] = Preview(scene)
    return _previews.get(uid)


def _adopt_edits() -> None:
    drag = ui_state.drag() if _previews else None
    for preview in _previews.values():
        preview.is_stale |= preview.stage.animators.adopt_edits()
        if drag != "going":
            preview.stage.animators.settle_edits(take_back=drag == "canceled")


def _guard_renders() -> None:
    if bpy.app.background:  # There a render is on the main thread.
        return
    previews = (_previews.get(scene.session_uid) for scene in bpy.data.scenes)
    if any(preview and preview.objects for preview in previews):
        render_lock.lock()
    else:
        render_lock.unlock()


def _update(scene: Any, *, playing: bool = False, may_lag: bool = False) -> None:
    """Bring a scene's preview up to date, for its current frame.

    With `may_lag`, what takes long goes on later, so that the window stays alive.
    """
    if _is_taken_off or get_ident() in _paused_threads or _render_thread not in (None, get_ident()):
        return
    with _pause():
        preview = _previews.get(scene.session_uid)
        # A render may be on another thread, where no armature can be built.
        may_build = _render_thread is None and temp_data.on_main_thread()
        if may_build:
            _adopt_edits()
            if (ui_state.is_new_in_a_window(scene) and playing) or ui_state.is_half_built(scene):
                _waiting.add(scene.session_uid)
                if _may_hold_previews:
                    ui_state.renew_copies(scene)
                return
            temp_data.sweep()
            if (preview := preview or _start_preview(scene)) is None:
                return
            layer = rna.view_layer(scene)
            if layer.depsgraph:
                preview.notice(layer.depsgraph)
            if preview.is_stale:
                if ui_state.is_dragging():
                    _later()
                    return
                refresh_among(preview, _previews.values())
            _guard_renders()
        if preview and (may_build or playing):
            if may_build and not _grips.get(scene.session_uid):
                preview.shake(None)
            deadline = perf_counter() + _PATIENCE_SECONDS if may_lag and may_build else inf
            frame, rendering = rna.current_frame(scene), _render_thread is not None
            preview.show(frame, playing=playing, rendering=rendering, deadline=deadline)
            if preview.is_behind and not bpy.app.timers.is_registered(_catch_up):
                bpy.app.timers.register(_catch_up)
            elif may_build and (grip := _grips.get(scene.session_uid)):
                with suppress(BadAnimation):
                    preview.shake(grip)


def _catch_up() -> None:
    operators: Any = bpy.ops
    with bpy.context.temp_override(window=bpy.context.window_manager.windows[0]):
        operators.swaykit.catch_up("INVOKE_DEFAULT")


def _no_script_waits() -> bool:
    """Whether Blender called the present handler on its own, and not for a script."""
    files = {frame.f_code.co_filename for frame, _ in walk_stack(currentframe())}
    return not bpy.app.background and files == {__file__}


def _handler(function: Callable[[Any], None]) -> Callable[..., None]:
    @wraps(function)
    def handler(first: Any = None, *_rest: Any) -> None:
        function(first)

    return bpy.app.handlers.persistent(handler)


@_handler
def _before_frame(scene: Any) -> None:
    _grips.pop(scene.session_uid, None)
    screen = bpy.context.screen if temp_data.on_main_thread() else None
    watching = screen is not None and (screen.is_animation_playing or screen.is_scrubbing)
    _update(scene, playing=True, may_lag=watching and _no_script_waits())


@_handler
def _before_update(scene: Any) -> None:
    _update(scene, may_lag=_no_script_waits())


@bpy.app.handlers.persistent
def _after_evaluation(scene: Any, depsgraph: Any) -> None:
    """Only now is the camera's place known. Blender evaluates again if this changes anything."""
    uid = scene.session_uid
    if (uid in _previews or uid in _waiting) and temp_data.on_main_thread():
        for one in _previews.values():  # A property in two scenes holds what the last one gave it.
            one.stage.animators.note_values()
    if uid in _waiting:
        _waiting.remove(uid)
        _update(scene)
    preview = _previews.get(uid)
    if preview is None or preview.is_stale or _paused_threads or _render_thread is not None:
        return
    if preview.look_from_camera(depsgraph):
        with _pause():
            preview.show(rna.current_frame(scene), playing=False)


def _take_off() -> None:
    global _is_taken_off
    running.stop_all()
    _is_taken_off = _may_hold_previews
    with _pause():
        _remove_everything()


@_handler
def _before_data_is_replaced(_: Any) -> None:
    running.stop_all()
    _previews.clear()
    _grips.clear()
    temp_data.forget()


@_handler
def _before_undo(_: Any) -> None:
    """Undo may free a helper, yet keep as it is an object whose constraints point to that."""
    _take_off()


@_handler
def _after_data_is_back(_: Any) -> None:
    global _is_taken_off
    _is_taken_off = False
    if _may_hold_previews:
        _sentries.clear()
        _resume()


@_handler
def _after_load(_: Any) -> None:
    """Blender evaluates a file that it has just opened without calling the handlers."""
    global _may_hold_previews
    _may_hold_previews = False
    _sentries.clear()
    RESULT_CACHE.clear()
    if scene := bpy.context.scene:
        _update(scene)


@_handler
def _before_save(_: Any) -> None:
    """A saved file holds the artist's data and Swaykit's settings, and nothing of the preview."""
    _take_off()
    for scene in bpy.data.scenes:
        stored.tidy(scene)


@_handler
def _before_render(scene: Any) -> None:
    """A render trusts no cache, as a script can edit keys without Blender telling."""
    global _render_thread
    _grips.clear()
    if temp_data.on_main_thread():
        _update(scene)
    if preview := _previews.get(scene.session_uid):
        preview.stage.show_hold(np.zeros(3))
        preview.drop_cache()
    _render_thread = get_ident()


@_handler
def _after_render(_: Any) -> None:
    global _render_thread
    _render_thread = None
    _sentries.clear()
    if not bpy.app.background:
        _later()


_HANDLERS: dict[str, Any] = {
    "frame_change_pre": _before_frame,
    "depsgraph_update_pre": _before_update,
    "frame_change_post": _after_evaluation,
    "depsgraph_update_post": _after_evaluation,
    "load_pre": _before_data_is_replaced,
    "undo_pre": _before_undo,
    "redo_pre": _before_undo,
    "load_post": _after_load,
    "load_post_fail": _after_data_is_back,
    "undo_post": _after_data_is_back,
    "redo_post": _after_data_is_back,
    "save_pre": _before_save,
    "save_post": _after_data_is_back,
    "save_post_fail": _after_data_is_back,
    "render_init": _before_render,
    "render_complete": _after_render,
    "render_cancel": _after_render,
}


def register() -> None:
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).append(handler)


def unregister() -> None:
    running.stop_all()
    for name, handler in _HANDLERS.items():
        getattr(bpy.app.handlers, name).remove(handler)
    for timer in filter(bpy.app.timers.is_registered, (_after_dragging, _catch_up)):
        bpy.app.timers.unregister(timer)
    _sentries.clear()
    RESULT_CACHE.clear()
    # While add-ons are being loaded or dropped, Blender may hide its data.
    if hasattr(bpy.data, "objects"):
        _remove_everything()
