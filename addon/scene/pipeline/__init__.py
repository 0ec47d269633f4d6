"""This package holds the steps that the preview, the bake and the export share."""
