"""This package reads and writes what Swaykit stores in a .blend."""
