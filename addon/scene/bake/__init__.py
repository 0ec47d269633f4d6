"""This package turns the motion into keyframes, and clears such bakes."""
