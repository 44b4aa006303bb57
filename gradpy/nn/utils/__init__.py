"""Tools that work on a model's parameters, and on batches of sequences."""

from gradpy.nn.utils import parametrizations, parametrize, rnn
from gradpy.nn.utils.clip_grad import clip_grad_norm_, clip_grad_value_
from gradpy.nn.utils.convert_parameters import parameters_to_vector, vector_to_parameters
from gradpy.nn.utils.spectral_norm import remove_spectral_norm, spectral_norm
from gradpy.nn.utils.weight_norm import remove_weight_norm, weight_norm

__all__ = [
    "clip_grad_norm", "clip_grad_norm_", "clip_grad_value_", "parameters_to_vector", "parametrizations", "parametrize",
    "remove_spectral_norm", "remove_weight_norm", "rnn", "spectral_norm", "vector_to_parameters", "weight_norm",
]  # fmt: skip

clip_grad_norm = clip_grad_norm_  # its older name
