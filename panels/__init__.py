"""This package draws the sidebar tab, the viewport overlays and the menu entries.

Panels only draw. A registered panel has no docstring, because Blender would show it as a tooltip.
"""

from . import animators, clips, colliders, idle, output, overlays, presets, props, scene, springs

__all__ = ["CLASSES", "MENU_ENTRIES", "overlays"]

MENU_ENTRIES = {
    "TOPBAR_MT_file_export": output.draw_export_entry,
    "TOPBAR_MT_file_import": output.draw_import_entry,
    "UI_MT_button_context_menu": animators.draw_property_menu,
}
"""`MENU_ENTRIES` maps each of Blender's menus to the function that appends Swaykit's entries."""

CLASSES = (
    scene.SWAYKIT_PT_scene,
    scene.SWAYKIT_PT_overlays,
    scene.SWAYKIT_PT_travel,
    scene.SWAYKIT_PT_resets,
    springs.SWAYKIT_PT_spring,
    springs.SWAYKIT_PT_spring_body,
    springs.SWAYKIT_PT_spring_free,
    springs.SWAYKIT_PT_spring_air,
    springs.SWAYKIT_PT_spring_links,
    springs.SWAYKIT_PT_spring_collision,
    springs.SWAYKIT_PT_tools,
    presets.SWAYKIT_PT_spring_presets,
    presets.SWAYKIT_PT_idle_presets,
    colliders.SWAYKIT_PT_collider,
    idle.SWAYKIT_PT_idle,
    idle.SWAYKIT_PT_motions,
    idle.SWAYKIT_PT_sea,
    animators.SWAYKIT_UL_animators,
    animators.SWAYKIT_PT_animators,
    animators.SWAYKIT_PT_clock,
    animators.SWAYKIT_PT_fades,
    animators.SWAYKIT_PT_tweens,
    animators.SWAYKIT_PT_attachment,
    props.SWAYKIT_UL_props,
    props.SWAYKIT_PT_props,
    clips.SWAYKIT_UL_clips,
    clips.SWAYKIT_PT_clips,
    output.SWAYKIT_PT_output,
    output.SWAYKIT_PT_setup,
)
