"""This package does the work of the setup buttons and of the check command."""
