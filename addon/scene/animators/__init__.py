"""Animators, tweens and attachments in a scene."""
