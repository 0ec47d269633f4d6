"""This module takes back the studio's glTF options that would break the motion of an export."""

from collections.abc import Collection, Iterator

from bpy.types import Object

from ....errors import Problem
from ...clips.clip_jobs import Options
from ..output import Output
from .gltf_settings import GltfSettings

_CLIPS = "Swaykit chooses the clips. Use --action or --all-actions"
_SAMPLED = "Swaykit samples the clips itself. Use --fps and --tolerance"
_OWN_FILES = "Swaykit writes the files itself. Use --format"
_NOT_COMPRESSED = "Swaykit adds its clips to the file afterward. Run gltfpack on the result"
_AT_ORIGIN = "Swaykit keeps the scene's origin, which the clips and the map are relative to"

_ALWAYS = {
    **dict.fromkeys(
        (
            *("export_animation_mode", "export_nla_strips_merged_animation_name"),
            *("export_merge_animation", "export_anim_single_armature", "export_action_filter"),
            *("export_anim_scene_split_object", "export_nla_strips", "export_extra_animations"),
            *("export_frame_range", "export_negative_frame", "export_reset_pose_bones"),
            "export_morph_reset_sk_data",
        ),
        _CLIPS,
    ),
    **dict.fromkeys(
        (
            *("export_frame_step", "export_force_sampling", "export_optimize_animation_size"),
            *("export_sampling_interpolation_fallback", "export_convert_animation_pointer"),
            "export_optimize_animation_keep_anim_object",
        ),
        _SAMPLED,
    ),
    **dict.fromkeys(("export_texture_dir", "export_keep_originals"), _OWN_FILES),
    **dict.fromkeys(("export_use_gltfpack", "export_meshopt_compression_enable"), _NOT_COMPRESSED),
    **dict.fromkeys(("at_collection_center", "collection_center_mode"), _AT_ORIGIN),
    "export_current_frame": "objects rest as they are on the scene's first frame",
}

DRACO = "export_draco_mesh_compression_enable"
GPU_INSTANCES = "export_gpu_instances"

OPTIONAL_TYPES = {"CAMERA": "export_cameras", "LIGHT": "export_lights"}
"""Objects of these types are written only with these options."""

# A model is cut out of the document by its nodes, and its vertices are read and moved.
_NOT_IN_MODELS = (
    *(DRACO, GPU_INSTANCES, "export_yup", "export_hierarchy_flatten_objs"),
    "export_hierarchy_full_collections",
)


def can_give_models(settings: GltfSettings) -> bool:
    """Tell whether a map's models can be cut from a document that has these settings."""
    return not any(map(settings.is_changed, _NOT_IN_MODELS))


def _conflicts(
    objects: Collection[Object], has_sea: bool, options: Options, output: Output
) -> Iterator[tuple[str, str]]:
    """Yield each option that must keep Blender's default in this export, and the reason."""
    armatures = [obj for obj in objects if obj.pose]
    if armatures:
        yield "export_skins", "without skins, the bones' motion would not reach the meshes"
        yield "export_rest_position_armature", "the clips need a skeleton in its rest position"
        yield "export_armature_object_remove", "the armature's node carries the object's motion"
    if any(obj.library or obj.override_library or not obj.visible_get() for obj in armatures):
        yield "export_leaf_bone", "Blender cannot add them to a hidden or linked armature"
    if armatures and options.live_springs:
        yield "export_hierarchy_flatten_bones", "live springs need chains of bones"
        yield "export_yup", "live springs are defined with +Y up"
    if armatures and output.deform_only:
        for name in (DRACO, "export_yup", "export_leaf_bone", "export_hierarchy_flatten_bones"):
            yield name, "--deform-only rebuilds the skeleton and the skins from a plain export"
        yield "export_hierarchy_flatten_objs", "--deform-only keeps objects on their bones"
    if any(obj.is_instancer for obj in objects):
        for name in ("export_hierarchy_flatten_objs", "export_hierarchy_full_collections"):
            yield name, "what an instance shows must stay under it, to move with it"
    if has_sea:
        yield DRACO, "a sea's waves are added to its vertices, which must not be compressed"


def overrule(settings: GltfSettings, name: str, reason: str, warnings: list[Problem]) -> None:
    """Take back an option that the studio has set, with a warning that gives the reason."""
    warnings.append(settings.warning("gltf-option-overruled", name, f"not used: {reason}"))
    del settings.options[name]


def overrule_conflicts(
    settings: GltfSettings,
    objects: Collection[Object],
    has_sea: bool,
    options: Options,
    output: Output,
    warnings: list[Problem],
    *,
    for_models: bool,
) -> None:
    """Take back each option that cannot work in an export of these objects, with a warning."""
    for name in filter(settings.is_changed, _NOT_IN_MODELS if for_models else ()):
        text = "the map's models are written without it"
        warnings.append(settings.warning("gltf-option-not-in-models", name, text))
        del settings.options[name]
    for name, reason in _conflicts(objects, has_sea, options, output):
        if settings.is_changed(name):
            overrule(settings, name, reason, warnings)
    if has_sea and settings.options.get("export_apply") is False:
        overrule(settings, "export_apply", "a modifier subdivides the sea for its waves", warnings)
    for name in sorted({OPTIONAL_TYPES.get(obj.type, "") for obj in objects if obj.swaykit_prop}):
        if settings.options.get(name) is False:
            overrule(settings, name, "one of them is marked as a map prop", warnings)
    if output.deform_only:  # It does this option's work, and needs all the bones to start from.
        settings.options.pop("export_def_bones", None)
    for name in filter(settings.is_changed, _ALWAYS):
        # These options are about the main file, and not about a map's models.
        overrule(settings, name, _ALWAYS[name], [] if for_models else warnings)


def format_warnings(settings: GltfSettings, suffix: str) -> list[Problem]:
    """Return a warning if the studio's options ask for a .gltf, and the file's `suffix` is not."""
    if settings.options.get("export_format", "GLB") in ("GLB", "") or suffix == ".gltf":
        return []
    return [settings.warning("gltf-option-overruled", "export_format", f"not used: {_OWN_FILES}")]


def default_warnings(
    settings: GltfSettings, objects: Collection[Object], hidden: Collection[Object]
) -> Iterator[Problem]:
    """Yield a warning where Swaykit's defaults make the export differ from the studio's usual one.

    Blender saves only the options that were changed in its dialog. `objects` are exported, and
    `hidden` are not.
    """
    if not settings.has_blenders_options:
        return
    modified = [obj for obj in objects if any(item.type != "ARMATURE" for item in obj.modifiers)]
    unrendered = [obj for obj in hidden if not obj.swaykit_collider and not settings["use_visible"]]
    for name, effect, affected in (
        ("export_apply", "its modifiers are applied", modified),
        ("use_renderable", "it does not render and is left out", unrendered),
    ):
        if affected and name not in settings.options:
            text = f"{effect}, unlike in Blender's own export. Set the glTF option {name} to choose"
            first = min(obj.name for obj in affected)
            yield Problem.warning("gltf-default-differs", first, text, field=name)
