"""This package reads and writes the map and the models that it names."""
