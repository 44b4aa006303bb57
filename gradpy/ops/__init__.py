"""Tensor ops, in files named after PyTorch's headings. An op checks its arguments and composes primitives.

`declare` makes each op's public forms from its one declaration, and `exports` gathers them.
"""
