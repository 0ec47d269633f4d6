"""This package holds bpy utilities that know none of Swaykit's features."""
