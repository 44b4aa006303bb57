"""The rows for `nn/functional/pooling`."""

import numpy as np
from op_table import call, exactly, floats, functional, inf, ints, nan, row

SIGNALS = floats(2, 2, 7)
IMAGES = floats(2, 2, 5, 7)

functional(
    "max_pool1d",
    call(SIGNALS, 3, 2, 1, ceil_mode=True, return_indices=True),
    call(SIGNALS[0], 7),
    errors=[call(SIGNALS, 8), call(SIGNALS, (2, 2)), call(IMAGES, 2), call(SIGNALS, 2, padding=2)],
)
functional("adaptive_max_pool1d", call(SIGNALS, 3, True), call(SIGNALS, 1), errors=[call(IMAGES, 2)])
MATRIX = floats(2, 3)
EVEN = floats(2, 4, 4, 6)
functional(
    "adaptive_max_pool2d",
    call(IMAGES, (3, 4), True),
    edges=[call(EVEN, (2, 3), True), call(IMAGES[0], (None, 9))],
    errors=[call(MATRIX, 1), call(IMAGES, (1, 2, 3))],
)
PLACES = np.array([[[1, 2, 5]]])
functional(
    "max_unpool1d",
    call(floats(1, 1, 3), PLACES, 2),
    edges=[call(floats(1, 1, 3), PLACES, 2, output_size=(1, 1, 7))],
    errors=[call(floats(1, 1, 3), PLACES, 2, output_size=(9,))],
)
functional(
    "max_unpool2d",
    call(floats(1, 1, 3), PLACES, 2),
    edges=[call(floats(1, 1, 1, 3), PLACES[None], 2, output_size=(3, 7))],
    errors=[call(floats(1, 1, 2), PLACES, 2), call(floats(1, 1, 3), PLACES.astype(np.int32), 2)],
)

functional("avg_pool1d", call(SIGNALS, 2), call(SIGNALS[0], 3, 2, 1, True, False), errors=[call(SIGNALS, 8)])
functional(
    "avg_pool2d",
    call(EVEN, 2),
    call(IMAGES, 3, 2, 1),
    edges=[
        call(IMAGES, 2, ceil_mode=True),
        call(IMAGES, 3, 2, 1, True, False),
        call(IMAGES, 3, 2, 1, divisor_override=2),
        call(ints(1, 4, 4), 3, 2, 1),
        call(exactly([[[inf, 1, 2, 3]]]), (1, 2), 1, (0, 1)),
    ],
    errors=[call(IMAGES, 2, divisor_override=0), call(IMAGES, 2, padding=2), call(IMAGES[None], 1)],
)
functional("adaptive_avg_pool1d", call(SIGNALS, 3), errors=[call(IMAGES, 2)])
functional(
    "adaptive_avg_pool2d",
    call(IMAGES, 1),
    call(IMAGES, (3, 4)),
    edges=[call(IMAGES[0], (None, 9)), call(IMAGES, (5, 7))],
    errors=[call(IMAGES, -1), call(IMAGES[..., :0], 2)],
)

A = floats(2, 3)

SMALL_IMAGES = floats(2, 2, 5, 4)
row(
    "max_pool2d",
    call(SMALL_IMAGES, 2),
    call(SMALL_IMAGES, (3, 2), (2, 1), 1, (1, 2), True),
    edges=[call(np.ones((1, 4, 4), np.float32), 2), call(exactly([[[1, nan, -inf, -inf], [2, 3, -inf, -inf]]]), 2)],
    errors=[
        call(SMALL_IMAGES, 6),
        call(SMALL_IMAGES, 2, padding=2),
        call(A, 2),
        call(SMALL_IMAGES, 0),
        call(SMALL_IMAGES, (2, 2, 2)),
    ],
)
