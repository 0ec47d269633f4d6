"""Map props: marking them, and the map that is exported and imported."""
