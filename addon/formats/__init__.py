"""The files that Swaykit reads and writes, without bpy."""
