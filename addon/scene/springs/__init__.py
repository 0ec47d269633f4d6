"""This package turns rigs into the solver's input, and shows its output on them."""
