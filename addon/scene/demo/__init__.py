"""This package builds the demo scene, a small harbor, in code."""

from .harbor import build

__all__ = ["build"]
