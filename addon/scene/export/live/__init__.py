"""This package writes springs for a game to simulate, both as Swaykit's and as VRM's."""
