"""This module sets a character up: springs on what should swing, and colliders on its body."""

from collections.abc import Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager

from bpy.types import Object, PoseBone, Scene

from ...errors import SwaykitError
from ...formats.preset_library import SPRINGS, Library
from ...motion.arrays import unit
from ...motion.chain_detection import JIGGLING, Part
from ...properties import SPRINGS as SPRING_SETTINGS
from ..blender import restore, scenes
from ..blender.rna import armature_data
from ..stored import settings as stored
from . import chains, fit_colliders, limits, mesh_chains, part_colliders, skeleton


def _preset_for(armature: Object, part: Part) -> str:
    """Return the name of a part's preset. Hair that stands up must not fall over."""
    joints = chains.joints_of([armature.pose.bones[name] for name in part.chains[0]])
    stands = unit(joints[-1] - joints[0])[2] > 0.3
    return "antenna" if part.kind == "hair" and stands else part.kind


def _keep_connected_heads(bones: list[PoseBone]) -> bool:
    """Take the jiggle off connected bones, whose heads cannot move. Tell whether none is left.

    Such a bone still swings and stretches, so its flesh moves though its skeleton stays as it is.
    """
    jiggling = [bone for bone in bones if bone.swaykit_max_offset]
    connected = [b for b in jiggling if armature_data(b.id_data).bones[b.name].use_connect]
    for bone in connected:
        SPRING_SETTINGS.write(bone, {"maxOffset": 0})
    return bool(jiggling) and connected == jiggling


def _add_springs(armature: Object) -> Iterator[str]:
    """Give springs to each part of an armature that has none, and yield a line about each."""
    for part in skeleton.parts_of(armature):
        bone_chains = [[armature.pose.bones[name] for name in chain] for chain in part.chains]
        bones = [bone for chain in bone_chains for bone in chain]
        if any(bone.swaykit_spring for bone in bones):
            continue
        chains.apply_preset(bones, Library(SPRINGS).spring(_preset_for(armature, part)))
        text = f'{len(bones)} bone{"s" * (len(bones) > 1)} from "{bones[0].name}"'
        if _keep_connected_heads(bones):
            text += ", which is connected and so only swings"
        # If all of a cloth hangs from one of its bones, that bone is not a column to weave.
        columns = [chain for chain in bone_chains if set(chain[-1].children).isdisjoint(bones)]
        if len(columns) > 1:
            text += f", woven as a {'ring' if chains.weave(columns) else 'sheet'}"
        yield f"{part.kind}, {text}"


def _add_bones(scene: Scene, armature: Object) -> Iterator[str]:
    """Give bones and springs to each cloth of a character that has none, and yield a line on it."""
    for obj, kind in mesh_chains.boneless_cloth(scene, armature):
        count = len(armature.pose.bones)
        try:
            mesh_chains.add_chains(obj, kind)
        except SwaykitError as error:
            yield f"{kind}, no bones added: {error}"
        else:
            yield f'{kind}, {len(armature.pose.bones) - count} new bones for "{obj.name}"'


def add_colliders(scene: Scene, armature: Object, old_springs: Container[str] = ()) -> int:
    """Give colliders to the parts whose springs are new, and return how many objects that adds."""
    springs = {bone.name for bone in stored.spring_bones(armature)}
    added = {name for name in springs if name not in old_springs}
    parts = skeleton.parts_of(armature)
    new = [part for part in parts if all(map(added.issuperset, part.chains))]
    jiggling = (chain for part in parts if part.kind in JIGGLING for chain in part.chains)
    return part_colliders.add_colliders(scene, armature, new, springs.difference(*jiggling))


def _armatures(objects: Iterable[Object]) -> list[Object]:
    return sorted(
        (obj for obj in objects if obj.pose and not obj.library), key=lambda obj: obj.name
    )


@contextmanager
def _standing(scene: Scene, armatures: list[Object]) -> Iterator[None]:
    """Go to the scene's first frame inside the block, if keys can tip any of the armatures over."""
    with ExitStack() as stack:
        if any(map(fit_colliders.is_moved_by_keys, armatures)):
            stack.enter_context(restore.frame_kept(scene))
            scenes.set_frame(scene, scene.frame_start)
        yield


def add_bare_bones(scene: Scene) -> list[str]:
    """Add bones with no springs to all cloth that has none, for a setup file to name them."""
    lines, armatures = [], _armatures(scene.objects)
    with _standing(scene, armatures):
        for armature in armatures:
            old = set(armature.pose.bones.keys())
            lines += [f"{armature.name}: {text}" for text in _add_bones(scene, armature)]
            stored.remove_springs(bone for bone in armature.pose.bones if bone.name not in old)
    return lines


def boneless(scene: Scene, objects: Iterable[Object]) -> list[str]:
    """Return the names of the meshes to which `set_up` could add bones."""
    with _standing(scene, armatures := _armatures(objects)):
        cloths = (mesh_chains.boneless_cloth(scene, armature) for armature in armatures)
        return [obj.name for cloth in cloths for obj, _ in cloth]


def set_up(scene: Scene, objects: Iterable[Object], *, add_bones: bool = False) -> list[str]:
    """Set up the armatures among `objects`, and return a line about each part that is new.

    A part that has a spring already is left alone. With `add_bones`, cloth that has no bones gets
    its own.
    """
    lines = []
    with _standing(scene, armatures := _armatures(objects)), limits.limit_rotation_used(scene):
        for armature in armatures:
            old_springs = {bone.name for bone in stored.spring_bones(armature)}
            texts = [*_add_springs(armature), *(_add_bones(scene, armature) if add_bones else ())]
            if count := add_colliders(scene, armature, old_springs):
                texts.append(f"{count} collider{'s' * (count > 1)}")
            lines += [f"{armature.name}: {text}" for text in texts]
    return lines
