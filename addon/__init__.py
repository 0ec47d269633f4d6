"""All of Swaykit that is not an operator or a panel."""
