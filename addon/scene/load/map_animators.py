"""Gives imported props the animators and attachments that their map has."""

from pathlib import Path
from typing import Any

import numpy as np

from ...errors import Problem, SwaykitError
from ...formats.gltf import axes
from ...formats.gltf.document import Document
from ...motion import rotations
from ...motion.settings import ANIMATOR, Values
from ...properties.override_lists import add_item
from ..blender import actions
from ..stored import animator_settings
from ..stored.timeline import timeline_of


def _key(scene: Any, holder: Any, name: str, points: list[Any]) -> None:
    if points:
        owner, timeline = holder.id_data, timeline_of(scene)
        take = actions.action_in(owner.animation_data)
        if take is None or take.action.users > 1:
            actions.assign(owner, take := actions.new_action(owner, f"{owner.name}Action", take))
        seconds, values = np.transpose(points)
        take.write(holder.path_from_id(name), 0, timeline.start + seconds * timeline.fps, values)


def _player_of(objects: list[Any], clip: str) -> tuple[Any, Any] | None:
    """The importer keeps each clip in an NLA track of its name."""
    for obj in objects:
        track = obj.animation_data and obj.animation_data.nla_tracks.get(clip)
        if track and track.strips:
            return obj, track.strips[0].action
    return None


def add_animators(scene: Any, objects: list[Any], entry: Values) -> list[Problem]:
    """Returns what could not be made again."""
    lost = [f"the tween of {tween['pointer']}" for tween in entry.get("tweens", ())]
    for values in entry.get("animators", ()):
        found = _player_of(objects, values["clip"])
        if found is None:
            lost.append(f'the animator of "{values["clip"]}"')
            continue
        (obj, action), clock = found, values["clock"]
        if (take := actions.action_in(obj.animation_data)) and take.action == action:
            actions.assign(obj, None)
        item = holder = add_item(obj.swaykit_animators)
        if clock["name"]:
            animator_settings.set_shared_clock(scene, clock["name"], clock)
            holder = scene.swaykit.clocks[clock["name"]]
        own = {key: values[key] for key in (*ANIMATOR, "fades") if key in values}
        animator_settings.write_animator(
            item, own | {"label": values["clip"], "clock": clock["name"] or clock}
        )
        item.action = action
        _key(scene, item, "weight", values["weightKeys"])
        _key(scene, holder, "speed", clock["speedKeys"])
    return [Problem(objects[0].name, None, f"{one} is not imported", False) for one in lost]


def attach(obj: Any, held: Values, holders: list[Any], model: Path) -> None:
    """`holders` are the objects that the model was imported as."""
    bone = Document(model).node_name(held["node"])
    rig = next((one for one in holders if one.pose and bone in one.pose.bones), None)
    if rig is None:
        raise SwaykitError(
            f"{model}: node {held['node']} is no joint, and {obj.name} is attached to it"
        )
    matrix = axes.compose(held["offset"], held["rotation"], held["scale"]) @ axes.TO_GLTF
    place, turn, scale = (one[0] for one in rotations.decompose(matrix[None], np.array(obj.scale)))
    values = {
        "offset": place,
        "rotationRadians": rotations.to_eulers(turn, "XYZ", np.zeros(3)),
        "scale": scale / [one or 1 for one in obj.scale],
    }
    animator_settings.set_attachment(
        obj, rig, {"bone": bone} | {k: tuple(v.tolist()) for k, v in values.items()}
    )
