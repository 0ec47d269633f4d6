"""The mathematics of the motion, in numpy alone."""
