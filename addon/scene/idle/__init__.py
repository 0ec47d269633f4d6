"""Idle motion in a scene: floats, sways, the sea and riders."""
