"""The sample scene, built in code."""

from .harbor import build

__all__ = ["build"]
