"""This package reads, checks and writes glTF files."""
