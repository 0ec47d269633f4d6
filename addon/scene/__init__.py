"""This package is the only one that reads and writes the data of a Blender scene."""
