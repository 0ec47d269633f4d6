"""This package finds and shows the idle motion of a scene: floats, sways, seas and riders."""
