"""Good calls of the functions in `nn.functional` that have no row, as `tests/nn` compares their values."""

from op_table import Row, call, constant, floats, in_functional, ints

X, Y, IMAGES, VOLUMES = floats(3, 4), floats(3, 4, seed=1), floats(2, 4, 6, 6), floats(1, 2, 4, 4, 4)
P, Q = floats(3, 4, low=0.1, high=0.9), constant(floats(3, 4, low=0.1, high=0.9, seed=1))
LABELS, SIGNS, CHANNELS = ints(3, low=0, high=4), constant([1, -1, 1]), constant([1, 2, 3, 4])

CALLS = {
    "mse_loss l1_loss smooth_l1_loss huber_loss soft_margin_loss poisson_nll_loss kl_div": call(X, Q),
    "hinge_embedding_loss multilabel_soft_margin_loss binary_cross_entropy_with_logits": call(X, Q),
    "binary_cross_entropy": call(P, Q, CHANNELS),
    "cross_entropy nll_loss": call(X, LABELS, CHANNELS),
    "multi_margin_loss": call(X, LABELS, 1),
    "margin_ranking_loss": call(X[:, 0], Y[:, 0], SIGNS),
    "cosine_embedding_loss": call(X, Y, SIGNS),
    "triplet_margin_loss gaussian_nll_loss": call(X, Y, P),
    "relu gelu silu elu leaky_relu softplus hardtanh mish logsigmoid": call(X),
    "glu softmin": call(X, 1),
    "prelu": call(IMAGES, CHANNELS),
    "normalize": call(X, dim=1),
    "one_hot": call(LABELS, 4),
    "bilinear": call(X, Y, floats(2, 4, 4), floats(2)),
    "embedding_bag": call(ints(2, 3, low=0, high=3), X),
    "layer_norm rms_norm": call(X, (4,), CHANNELS),
    "group_norm": call(IMAGES, 2, CHANNELS, CHANNELS),
    "batch_norm": call(IMAGES, CHANNELS, CHANNELS, CHANNELS, CHANNELS),
    "pixel_shuffle pixel_unshuffle": call(IMAGES, 2),
    "interpolate": call(IMAGES, (3, 4), mode="bilinear"),
    "grid_sample": call(IMAGES, floats(2, 3, 3, 2), align_corners=True),
    "conv3d": call(VOLUMES, floats(2, 2, 2, 2, 2), floats(2), 1),
    "max_pool3d avg_pool3d adaptive_avg_pool3d adaptive_max_pool3d": call(VOLUMES, 2),
}


LAYER_ROWS = [
    Row(f"F.{name}", [sample], [], [], in_functional(name), values=True, meta=True)
    for names, sample in CALLS.items()
    for name in names.split()
]
