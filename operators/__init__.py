"""Operators. Each checks, calls one function and reports."""

from . import baking, files, lists, settings

CLASSES = (
    settings.SWAYKIT_OT_add_springs,
    settings.SWAYKIT_OT_remove_springs,
    settings.SWAYKIT_OT_add_idle,
    settings.SWAYKIT_OT_remove_idle,
    settings.SWAYKIT_OT_add_collider,
    settings.SWAYKIT_OT_remove_collider,
    lists.SWAYKIT_OT_add_entry,
    lists.SWAYKIT_OT_remove_entry,
    settings.SWAYKIT_OT_add_reset,
    settings.SWAYKIT_OT_remove_reset,
    settings.SWAYKIT_OT_remove_all,
    baking.SWAYKIT_OT_bake,
    baking.SWAYKIT_OT_clear_bake,
    files.SWAYKIT_OT_load_setup,
    files.SWAYKIT_OT_save_setup,
    files.SWAYKIT_OT_export,
)
