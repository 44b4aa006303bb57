"""What autocast does to the arguments of each op, by the op's name. Any other op runs as it is.

These are PyTorch's lists, and the ops that it composes from the listed ones.
"""

from __future__ import annotations

from typing import Literal

Policy = Literal["lower", "float32", "widest"]

_LOWER = """
    addbmm addmm baddbmm bmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d conv_transpose3d linear matmul mm
    multi_dot conv_tbc prelu recurrent_steps scaled_dot_product_attention
"""
_LOSSES = """
    binary_cross_entropy binary_cross_entropy_with_logits cosine_embedding_loss cross_entropy hinge_embedding_loss
    huber_loss kl_div l1_loss margin_ranking_loss mse_loss multi_margin_loss nll_loss
    ctc_loss multilabel_margin_loss poisson_nll_loss smooth_l1_loss soft_margin_loss triplet_margin_loss
"""
_FACTORISATIONS = """
    cholesky cholesky_ex cholesky_inverse cholesky_solve cond det eig eigh eigvals eigvalsh geqrf householder_product
    inv inv_ex inverse logdet lstsq lu lu_factor lu_factor_ex lu_solve matrix_exp matrix_rank orgqr ormqr pinv pinverse
    qr slogdet solve solve_ex solve_triangular svd svdvals tensorinv tensorsolve triangular_solve
"""
_FLOAT32_ON_GPU = """
    acos asin cdist cosh cosine_similarity cumprod cumsum dist erfinv exp expm1 gaussian_nll_loss group_norm
    gumbel_softmax interpolate layer_norm log log10 log1p log2 log_softmax logsumexp matrix_norm
    multilabel_soft_margin_loss norm normalize pairwise_distance pdist pow prod reciprocal renorm rms_norm rsqrt sinh
    softmax softmin softplus square sum tan triplet_margin_with_distance_loss upsample upsample_bilinear
    upsample_nearest vector_norm
"""
_FLOAT32_ON_CPU = """
    adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d cdist grid_sample max_pool3d max_unpool2d nanquantile prod
    quantile trace max_unpool3d fractional_max_pool2d fractional_max_pool3d
"""
_WIDEST = "addcdiv addcmul atan2 bilinear cross dot grid_sample index_copy index_put scatter_add tensordot vdot"


def _table(lower: str, float32: str) -> dict[str, Policy]:
    lists: dict[Policy, str] = {"widest": _WIDEST, "lower": lower, "float32": float32}
    return {name: policy for policy, names in lists.items() for name in names.split()}


ON_GPU = _table(f"{_LOWER} addmv addr einsum matrix_power mv", _LOSSES + _FACTORISATIONS + _FLOAT32_ON_GPU)
ON_CPU = _table(f"{_LOWER} einsum", _LOSSES + _FACTORISATIONS + _FLOAT32_ON_CPU)
