"""This package brings files into Blender: models, setup files and maps."""
