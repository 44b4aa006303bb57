"""Tensor ops, one file a family, each with its checks, shape rule and gradient side by side.

A family's `__all__` lists its public functions, and its `Methods` class those that `Tensor` inherits.
"""
