"""This package computes idle motion in closed form: floats, sways, waves and riders."""
