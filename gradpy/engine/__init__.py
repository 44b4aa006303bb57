"""The gradient graph and the walk that runs it backward. It knows no op."""
