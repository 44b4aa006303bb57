"""The rows for `nn/functional/vision`."""

from op_table import call, floats, functional, ints

MATRIX = floats(2, 3)
EVEN = floats(2, 4, 4, 6)

functional("pixel_shuffle", call(EVEN, 2), edges=[call(EVEN, 1)], errors=[call(EVEN, 3), call(MATRIX, 1)])
functional("pixel_unshuffle", call(EVEN, 2), errors=[call(EVEN, 3), call(EVEN, 0)])

SIGNALS = floats(2, 2, 7)
IMAGES = floats(2, 2, 5, 7)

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
