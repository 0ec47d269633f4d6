"""This package finds, blends and shows the animators, tweens and attachments of a scene."""
