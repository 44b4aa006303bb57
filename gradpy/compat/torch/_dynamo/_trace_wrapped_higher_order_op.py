"""Lets a batched tensor be an index under `vmap`. In gradpy it always can."""

from contextlib import nullcontext

TransformGetItemToIndex = nullcontext
