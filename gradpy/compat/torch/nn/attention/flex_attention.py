"""Attention with a compiled score function, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "AuxRequest BlockMask create_block_mask flex_attention")

_DEFAULT_SPARSE_BLOCK_SIZE = 128
