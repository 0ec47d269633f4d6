"""This package draws the sidebar tab, the viewport overlays and the menu entries.

Panels only draw. A registered panel has no docstring, because Blender would show it as a tooltip.
"""

from . import (
    animators,
    character,
    clips,
    colliders,
    gltf_dialog,
    idle,
    level,
    output,
    overlays,
    parts,
    presets,
    props,
    quality,
    scene,
    springs,
)

__all__ = ["CLASSES", "MENU_ENTRIES", "gltf_dialog", "overlays"]

MENU_ENTRIES = {
    "TOPBAR_MT_file_export": output.draw_export_entry,
    "TOPBAR_MT_file_import": output.draw_import_entry,
    "UI_MT_button_context_menu": animators.draw_property_menu,
}
"""`MENU_ENTRIES` maps each of Blender's menus to the function that appends Swaykit's entries."""

# Panels show in this order, which is by job: character, clips, level, export.
CLASSES = (
    character.SWAYKIT_PT_character,
    parts.SWAYKIT_UL_parts,
    parts.SWAYKIT_UL_part_colliders,
    parts.SWAYKIT_MT_part_colliders,
    parts.SWAYKIT_PT_part,
    parts.SWAYKIT_PT_part_colliders,
    parts.SWAYKIT_PT_part_limits,
    parts.SWAYKIT_PT_part_more,
    springs.SWAYKIT_UL_colliders,
    springs.SWAYKIT_PT_spring,
    springs.SWAYKIT_PT_spring_body,
    springs.SWAYKIT_PT_spring_limits,
    springs.SWAYKIT_PT_spring_jiggle,
    springs.SWAYKIT_PT_spring_pin,
    springs.SWAYKIT_PT_spring_free,
    springs.SWAYKIT_PT_spring_air,
    springs.SWAYKIT_PT_spring_links,
    springs.SWAYKIT_PT_spring_collision,
    springs.SWAYKIT_PT_tools,
    colliders.SWAYKIT_PT_collider,
    clips.SWAYKIT_UL_clips,
    clips.SWAYKIT_PT_clips,
    clips.SWAYKIT_PT_clip,
    quality.SWAYKIT_PT_quality,
    level.SWAYKIT_PT_level,
    idle.SWAYKIT_PT_idle,
    idle.SWAYKIT_PT_gusts,
    idle.SWAYKIT_PT_motions,
    idle.SWAYKIT_PT_sea,
    props.SWAYKIT_UL_props,
    props.SWAYKIT_PT_props,
    animators.SWAYKIT_UL_animators,
    animators.SWAYKIT_PT_animators,
    animators.SWAYKIT_PT_clock,
    animators.SWAYKIT_PT_fades,
    animators.SWAYKIT_PT_tweens,
    animators.SWAYKIT_PT_attachment,
    output.SWAYKIT_PT_output,
    output.SWAYKIT_PT_gltf,
    output.SWAYKIT_PT_bake,
    scene.SWAYKIT_PT_scene,
    scene.SWAYKIT_PT_overlays,
    scene.SWAYKIT_PT_travel,
    scene.SWAYKIT_PT_resets,
    output.SWAYKIT_PT_setup,
    presets.SWAYKIT_PT_part_presets,
    presets.SWAYKIT_PT_spring_presets,
    presets.SWAYKIT_PT_idle_presets,
)
