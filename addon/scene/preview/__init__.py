"""This package shows the motion live, in the viewport and in renders."""
