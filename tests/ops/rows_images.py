"""Convolution, pooling, padding and resizing. `conv2d` and `max_pool2d` are with the products."""

import numpy as np
from op_table import call, exactly, floats, functional, in_functional, inf, ints, row

SIGNALS, IMAGES, MATRIX = floats(2, 2, 7), floats(2, 2, 5, 7), floats(2, 3)
EVEN = floats(2, 4, 4, 6)
TAPS, FILTERS = floats(2, 2, 3, low=-0.5, high=0.5), floats(2, 3, 3, 2, low=-0.5, high=0.5)

functional(
    "conv1d",
    call(SIGNALS, TAPS, floats(2), 2, 1),
    edges=[call(SIGNALS[0], TAPS[:, :1, :2], padding="same", groups=2)],
    errors=[
        call(IMAGES, TAPS),
        call(SIGNALS, TAPS, stride=(1, 1)),
        call(SIGNALS[..., :2], TAPS),
        call(SIGNALS, FILTERS),
    ],
)
functional(
    "conv_transpose1d",
    call(SIGNALS, TAPS, floats(2), 2, 1, 1),
    edges=[call(SIGNALS[0], TAPS, floats(4), 1, 0, 1, 2, 2)],
    errors=[call(SIGNALS, TAPS, output_padding=1), call(SIGNALS, TAPS, padding=6), call(SIGNALS, TAPS, padding="same")],
)
functional(
    "conv_transpose2d",
    call(IMAGES, FILTERS, floats(3), (2, 3), (1, 0), (1, 2)),
    errors=[call(IMAGES, FILTERS, floats(2)), call(EVEN, FILTERS), call(IMAGES, FILTERS, padding=-1)],
)

functional(
    "max_pool1d",
    call(SIGNALS, 3, 2, 1, ceil_mode=True, return_indices=True),
    call(SIGNALS[0], 7),
    errors=[call(SIGNALS, 8), call(SIGNALS, (2, 2)), call(IMAGES, 2), call(SIGNALS, 2, padding=2)],
)
functional("adaptive_max_pool1d", call(SIGNALS, 3, True), call(SIGNALS, 1), errors=[call(IMAGES, 2)])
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

functional(
    "pad",
    call(IMAGES, (1, 2, -1, 3), value=0.5),
    call(IMAGES, (3, 2, 4, 0), "reflect"),
    edges=[
        call(IMAGES, (0, 0)),
        call(IMAGES, (3, 2, 1, -1), "replicate"),
        call(IMAGES, (7, 2, 0, 1), "circular"),
        call(ints(2, 3), (1, 1, 1, 0), value=7),
    ],
    errors=[
        call(MATRIX, (1,)),
        call(MATRIX, (1,) * 6),
        call(MATRIX, (-2, -2)),
        call(MATRIX, (3, 0), "reflect"),
        call(MATRIX, (4, 0), "circular"),
        call(MATRIX, (1, 1), "reflect", 1.0),
        call(MATRIX, (1, 1), "mirror"),
        call(IMAGES, (1, 1), "replicate"),
    ],
)

functional("pixel_shuffle", call(EVEN, 2), edges=[call(EVEN, 1)], errors=[call(EVEN, 3), call(MATRIX, 1)])
functional("pixel_unshuffle", call(EVEN, 2), errors=[call(EVEN, 3), call(EVEN, 0)])
row(
    "nn.functional.unfold",  # the plain name is the method that gives a view
    call(IMAGES, (2, 3), (2, 1), 1, (1, 2)),
    edges=[call(IMAGES[0], 1)],
    errors=[call(IMAGES, 6), call(IMAGES[None], 1), call(IMAGES, 2, padding=-1)],
    function=in_functional("unfold"),
)
functional(
    "fold",
    call(floats(2, 12, 20), (5, 7), (2, 3), (2, 1), 1, (1, 2)),
    errors=[call(floats(2, 4, 5), 3, 2), call(floats(2, 5, 4), 3, 2)],
)

functional(
    "interpolate",
    call(IMAGES, scale_factor=2),
    call(IMAGES, (8, 4), mode="bilinear"),
    edges=[
        call(IMAGES, (8, 4)),
        call(IMAGES, (5, 7), mode="bilinear"),
        call(IMAGES, scale_factor=(1.7, 0.6), mode="nearest-exact"),
        call(IMAGES, (8, 4), mode="bilinear", align_corners=True),
        call(IMAGES, scale_factor=1.5, mode="bilinear", recompute_scale_factor=True),
        call(IMAGES, (2, 3), mode="bilinear", antialias=True),
        call(IMAGES, (8, 4), mode="bicubic"),
        call(IMAGES, (3, 4), mode="area"),
        call(SIGNALS, 4, mode="linear"),
    ],
    errors=[
        call(IMAGES),
        call(IMAGES, 2, 2.0),
        call(IMAGES, (2, 2, 2)),
        call(IMAGES, 0),
        call(IMAGES, 2, align_corners=True),
        call(IMAGES, 2, antialias=True),
        call(IMAGES, 2, mode="linear"),
        call(IMAGES, 2, mode="smooth"),
        call(IMAGES, 2, recompute_scale_factor=True),
        call(ints(1, 1, 2, 2), 3, mode="bilinear"),
    ],
)
functional("upsample", call(IMAGES, (8, 4), None, "bilinear", True))
