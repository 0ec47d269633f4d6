"""The only reader and writer of Blender data."""
