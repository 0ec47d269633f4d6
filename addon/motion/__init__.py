"""This package holds the settings and the mathematics of the motion, in numpy alone."""
