"""Tools that set rigs up."""
