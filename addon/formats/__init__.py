"""This package reads and writes Swaykit's files, without bpy."""
