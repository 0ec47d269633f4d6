"""This package writes a scene as a GLB, and its props as a map."""
