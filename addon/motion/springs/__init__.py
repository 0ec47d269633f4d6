"""This package is the spring solver, whose model `docs/solver.md` describes."""
