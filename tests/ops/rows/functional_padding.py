"""The rows for `nn/functional/padding`."""

from op_table import call, floats, functional, ints

IMAGES = floats(2, 2, 5, 7)
MATRIX = floats(2, 3)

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
