"""The rows for `nn/functional/conv`."""

from op_table import call, floats, functional, in_functional, row

SIGNALS = floats(2, 2, 7)
IMAGES = floats(2, 2, 5, 7)
TAPS = floats(2, 2, 3, low=-0.5, high=0.5)
FILTERS = floats(2, 3, 3, 2, low=-0.5, high=0.5)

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
EVEN = floats(2, 4, 4, 6)
functional(
    "conv_transpose2d",
    call(IMAGES, FILTERS, floats(3), (2, 3), (1, 0), (1, 2)),
    errors=[call(IMAGES, FILTERS, floats(2)), call(EVEN, FILTERS), call(IMAGES, FILTERS, padding=-1)],
)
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

SMALL_IMAGES = floats(2, 2, 5, 4)
SMALL_FILTERS = floats(4, 2, 3, 2, low=-0.5, high=0.5)
row(
    "conv2d",
    call(SMALL_IMAGES, SMALL_FILTERS, floats(4)),
    edges=[
        call(SMALL_IMAGES, SMALL_FILTERS[:, :1], None, (2, 1), (1, 2), (1, 2), 2),
        call(SMALL_IMAGES[0], SMALL_FILTERS, padding="same"),
        call(SMALL_IMAGES[:0], SMALL_FILTERS, padding="valid"),
    ],
    errors=[
        call(SMALL_IMAGES, SMALL_FILTERS[:, :1]),
        call(SMALL_IMAGES, SMALL_FILTERS, floats(3)),
        call(SMALL_IMAGES[0, 0], SMALL_FILTERS),
        call(SMALL_IMAGES[..., :1], SMALL_FILTERS),
        call(SMALL_IMAGES, SMALL_FILTERS, stride=0),
        call(SMALL_IMAGES, SMALL_FILTERS, padding=-1),
        call(SMALL_IMAGES, SMALL_FILTERS, stride=2, padding="same"),
        call(SMALL_IMAGES, SMALL_FILTERS, groups=3),
    ],
)
