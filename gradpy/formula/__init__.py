"""Pointwise arithmetic as data: one expression gives a WGSL kernel, a NumPy function and a gradient."""
