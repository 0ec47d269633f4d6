"""This package holds all of Swaykit except its operators and panels."""
