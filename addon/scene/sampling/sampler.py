"""Evaluates objects at any frame without disturbing the open scene."""

from collections.abc import Callable, Container, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, Protocol

import bpy

from ..blender import rna, temp_data
from .dependencies import dependencies_of

Sampler = Callable[[float], Any]
"""Goes to a frame, and returns the dependency graph to read evaluated objects from."""


class Sampling(Protocol):
    def __call__(
        self, objects: Sequence[Any], whole: Sequence[Any] = ()
    ) -> AbstractContextManager[Sampler]: ...


# Objects to a probe. Each new constraint costs as much as all those before it.
_PROBED = 200


def _holder_of(block: Any) -> Any:
    """A material's or a light's node tree is evaluated as part of that."""
    holders: Any = (*bpy.data.materials, *bpy.data.lights) if block.is_embedded_data else ()
    return next((one for one in holders if one.node_tree == block), block)


def _read_channels(probe: Any, rigs: Sequence[Any]) -> None:
    """With one channel read, Blender plays all of an armature's keys, and need not pose it."""
    with temp_data.editing_drivers():
        for number, rig in enumerate(rigs):
            probe[f"channel{number}"] = 0.0
            driver = probe.driver_add(f'["channel{number}"]').driver
            driver.type = "SUM"
            target = driver.variables.new().targets[0]
            target.id, target.data_path = rig, "pose.bones[0].location[0]"


def _probe(objects: Sequence[Any], whole: Sequence[Any], unposed: Container[Any]) -> Any:
    """An object that depends on these objects' transforms and poses.

    Blender then evaluates those and no more: no meshes, and hidden objects too. Any other
    data-block among them has its animation evaluated.
    """
    mesh = temp_data.marked(bpy.data.meshes.new(".Swaykit"))
    probe = temp_data.marked(bpy.data.objects.new(".Swaykit", mesh))
    for number, obj in enumerate(objects):
        if obj.id_type != "OBJECT":
            if obj.id_type != "SCENE":
                probe[str(number)] = _holder_of(obj)
        elif obj.type == "ARMATURE" and obj not in unposed:
            modifier = probe.modifiers.new(str(number), "ARMATURE")
            modifier.object, modifier.use_bone_envelopes = obj, True
        else:
            constraint = probe.constraints.new("COPY_LOCATION")
            constraint.name, constraint.target = str(number), obj
    if keyed := [obj for obj in objects if obj in unposed and obj.animation_data]:
        _read_channels(probe, keyed)
    for obj in whole:
        if obj.type == "MESH" and obj.hide_viewport:
            probe.modifiers.new("Faces", "SHRINKWRAP").target = obj
    return probe


@contextmanager
def sampling(
    scene: Any, objects: Sequence[Any], whole: Sequence[Any] = (), unposed: Container[Any] = ()
) -> Iterator[Sampler]:
    """A sampler for the transforms and poses of `objects`, and for everything about `whole`.

    It runs in a scratch scene where it can. That skips all unrelated work, and writes nothing back
    to the artist's channels. Of the armatures in `unposed` it may give only the keyed channels.
    """
    unposed = unposed if temp_data.on_main_thread() else ()
    with ExitStack() as stack:
        starts = range(_PROBED, len(objects), _PROBED)
        probes = [_probe(objects[:_PROBED], whole, unposed)]
        probes += [_probe(objects[start : start + _PROBED], (), unposed) for start in starts]
        stack.callback(temp_data.remove, [*probes, *(probe.data for probe in probes)])
        if dependencies_of([*objects, *whole]).need_scene:
            host = scene
            layer = rna.view_layer(scene)
            stack.enter_context(rna.frame_kept(scene))
            # The render thread must not edit the open scene, so there a hidden rig stays still.
            extras = (
                [*probes, *filter(temp_data.is_scratch, whole)]
                if temp_data.on_main_thread()
                else []
            )
        else:
            host = stack.enter_context(temp_data.scene())
            layer = host.view_layers[0]
            for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
                setattr(host.render, name, getattr(scene.render, name))
            extras = [*probes, *dict.fromkeys(whole)]
        for extra in extras:
            host.collection.objects.link(extra)

        def sample(frame: float) -> Any:
            rna.set_frame(host, frame)
            return layer.depsgraph

        yield sample
