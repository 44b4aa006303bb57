"""The functions of `gradpy.linalg`. They lie here so that other ops, and the older top-level names, can use them."""

from gradpy.ops.linalg import lowrank, older, products

__all__ = ["lowrank", "older", "products"]  # importing these declares their ops
