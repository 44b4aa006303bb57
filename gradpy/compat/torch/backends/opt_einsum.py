"""Takes a choice of how to order an `einsum`, which cannot change its result."""
