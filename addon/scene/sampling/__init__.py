"""This package evaluates Blender's animation into arrays."""
