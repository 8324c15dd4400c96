"""The convex model: terms, their Gram blocks, the solver and its intervals."""
