"""This module gives imported props the animators, tweens and attachments that their map lists."""

from itertools import zip_longest
from pathlib import Path

import numpy as np
from bpy.types import ID, Object, PropertyGroup, Scene
from mathutils import Matrix

from ...errors import Problem, SwaykitError
from ...formats.gltf import axes
from ...motion import rotations
from ...motion.settings import ANIMATOR, Values
from ...properties.override_lists import add_item
from ..blender import actions, data_paths
from ..blender.actions import SlottedAction
from ..stored import animator_settings
from ..stored.timeline import timeline_of
from .map_models import ImportedModel


def _add_keys(scene: Scene, item: PropertyGroup, name: str, points: list[list[float]]) -> None:
    """Key the property `name` of an animator or a clock. Each point is (seconds, value)."""
    if points:
        owner, timeline = item.id_data, timeline_of(scene)
        slotted = actions.action_in(owner.animation_data)
        if slotted is None or slotted.action.users > 1:
            slotted = actions.new_action(owner, f"{owner.name}Action", slotted)
            actions.assign(owner, slotted)
        seconds, values = np.transpose(points)
        slotted.write(item.path_from_id(name), 0, timeline.start + seconds * timeline.fps, values)


def _played(model: ImportedModel, clip: str) -> tuple[Object, ID, SlottedAction] | None:
    """Return the object for a clip's animator, the data-block that it animates, and its action."""
    # A clip of a material or a light has been given a node to hold still, which is not meant.
    pairs = sorted(
        model.actions_in(clip), key=lambda pair: not any(map(actions.keys_differ, pair[1].curves))
    )
    for owner, slotted in pairs[:1]:
        users = (obj for obj in model.objects if data_paths.path_from(obj, owner, "") is not None)
        return next(users), owner, slotted
    return None


def add_animators(scene: Scene, model: ImportedModel, entry: Values) -> list[Problem]:
    """Add the animators and tweens in a prop's map entry to its objects, and return warnings.

    The warnings name each animator whose clip, and each tween whose value, the model lacks.
    """
    skipped = []
    for tween, goals in zip_longest(entry.get("tweens", ()), model.goals):
        skipped += [] if goals else [f"the tween of {tween['pointer']}"]
        for goal in goals or ():
            values = tween | {"property": goal.path, "to": goal.to}
            animator_settings.write_tween(add_item(goal.obj.swaykit_tweens), values)
    for values in entry.get("animators", ()):
        clip, clock = values["clip"], values["clock"]
        if (played := _played(model, clip)) is None:
            skipped.append(f'the animator of "{clip}"')
            continue
        obj, owner, slotted = played
        if actions.action_in(owner.animation_data) == slotted:
            actions.assign(owner, None)
        animator = clock_item = add_item(obj.swaykit_animators)
        if clock["name"]:
            animator_settings.set_shared_clock(scene, clock["name"], clock)
            clock_item = scene.swaykit.clocks[clock["name"]]
        settings = {key: values[key] for key in (*ANIMATOR, "fades") if key in values}
        settings |= {"label": clip, "clock": clock["name"] or clock}
        animator_settings.write_animator(animator, settings)
        animator.action = slotted.action
        _add_keys(scene, animator, "weight", values["weightKeys"])
        _add_keys(scene, clock_item, "speed", clock["speedKeys"])
    name = model.objects[0].name
    return [Problem.warning("not-imported", name, f"{what} is not imported") for what in skipped]


def attach(obj: Object, attachment: Values, holder: ImportedModel, path: Path) -> None:
    """Have an object follow the node that its entry names in another prop's model, from `path`.

    It is attached to a bone, and becomes the child of an object.
    """
    if (target := holder.nodes.get(attachment["node"])) is None:
        text = f"there is no node {attachment['node']}, and {obj.name} is attached to it"
        raise SwaykitError(Problem.file_error("invalid-attachment", path, text, field="attachment"))
    matrix = axes.compose(attachment["offset"], attachment["rotation"], attachment["scale"])
    armature, bone = target
    if not bone:
        # The node of a light or a camera keeps Blender's axes, as a joint does.
        to_parent = np.eye(4) if target.obj.type in ("LIGHT", "CAMERA") else axes.TO_GLTF.T
        obj.parent, obj.matrix_parent_inverse = target.obj, Matrix()
        obj.matrix_basis = Matrix((to_parent @ matrix @ axes.TO_GLTF).tolist())
        return
    parts = rotations.decompose((matrix @ axes.TO_GLTF)[None], np.array(obj.scale))
    location, rotation, scale = (part[0] for part in parts)
    values = {
        "bone": bone,
        "offset": tuple(location.tolist()),
        "rotationRadians": tuple(rotations.to_eulers(rotation, "XYZ", np.zeros(3)).tolist()),
        "scale": tuple((scale / [factor or 1 for factor in obj.scale]).tolist()),
    }
    animator_settings.set_attachment(obj, armature, values)
