"""The sidebar tab and the export menu entry. Panels only draw."""

from . import colliders, idle, output, scene, springs
from .output import draw_export_entry

__all__ = ["CLASSES", "draw_export_entry"]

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
    output.SWAYKIT_PT_output,
    output.SWAYKIT_PT_setup,
)
