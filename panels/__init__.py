"""The sidebar tab, the overlays and the menu entries. Panels only draw."""

from . import colliders, idle, output, overlays, props, scene, springs
from .output import draw_export_entry, draw_import_entry

__all__ = ["CLASSES", "draw_export_entry", "draw_import_entry", "overlays"]

CLASSES = (
    scene.SWAYKIT_PT_scene,
    scene.SWAYKIT_PT_resets,
    springs.SWAYKIT_PT_spring,
    springs.SWAYKIT_PT_spring_body,
    springs.SWAYKIT_PT_spring_free,
    springs.SWAYKIT_PT_spring_air,
    springs.SWAYKIT_PT_spring_links,
    springs.SWAYKIT_PT_spring_collision,
    colliders.SWAYKIT_PT_collider,
    idle.SWAYKIT_PT_idle,
    idle.SWAYKIT_PT_motions,
    idle.SWAYKIT_PT_sea,
    props.SWAYKIT_UL_props,
    props.SWAYKIT_PT_props,
    output.SWAYKIT_PT_output,
    output.SWAYKIT_PT_setup,
)
