"""This package treats actions as clips, and plans which clips to bake or export."""
