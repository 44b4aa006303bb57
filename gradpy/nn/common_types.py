"""Annotations for the sizes that layers take: one number for every dimension, or one for each."""

_size_any_t = int | tuple[int, ...]
_size_1_t = _size_2_t = _size_3_t = _size_4_t = _size_5_t = _size_6_t = _size_any_t
