"""The spring solver. `docs/solver.md` describes its model."""
