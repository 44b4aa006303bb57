"""PyTorch-style training on any GPU, in pure Python and WGSL."""

from math import e, inf, nan, pi

from gradpy import (
    accelerator,
    amp,
    autograd,
    backends,
    compiler,
    cuda,
    distributed,
    distributions,
    linalg,
    mps,
    nn,
    ops,
    optim,
    profiler,
    random,
    serialization,
    settings,
    sparse,
    special,
    testing,
    utils,
    vision,
)
from gradpy._tensor import Tensor, is_complex, is_floating_point, is_tensor
from gradpy.amp import GradScaler, autocast
from gradpy.autograd import is_anomaly_check_nan_enabled, is_anomaly_enabled
from gradpy.backends.registry import get_default_device, set_default_device
from gradpy.compiler import compile
from gradpy.core.devices import device
from gradpy.core.dtypes import (
    bfloat16,
    dtype,
    finfo,
    float16,
    float32,
    float64,
    iinfo,
    int32,
    int64,
    promote_types,
    uint8,
)
from gradpy.core.dtypes import bool_ as bool
from gradpy.core.errors import OutOfMemoryError
from gradpy.core.formats import channels_last, contiguous_format, layout, memory_format, preserve_format, strided
from gradpy.core.shapes import Size
from gradpy.engine.grad_mode import enable_grad, inference_mode, is_grad_enabled, no_grad, set_grad_enabled
from gradpy.inspection import draw, summary
from gradpy.nn.functional import cosine_similarity, pairwise_distance
from gradpy.ops.aliases import *
from gradpy.ops.arithmetic import *
from gradpy.ops.contraction import *
from gradpy.ops.conv import *
from gradpy.ops.conversion import *
from gradpy.ops.counting import *
from gradpy.ops.creation import *
from gradpy.ops.generator import *
from gradpy.ops.gradients import *
from gradpy.ops.host import *
from gradpy.ops.indexing import *
from gradpy.ops.joining import *
from gradpy.ops.legacy import *
from gradpy.ops.logic import *
from gradpy.ops.matrices import *
from gradpy.ops.norms import *
from gradpy.ops.ordering import *
from gradpy.ops.pointwise import *
from gradpy.ops.pool import *
from gradpy.ops.printing import *
from gradpy.ops.products import *
from gradpy.ops.random import *
from gradpy.ops.ranks import *
from gradpy.ops.rearrange import *
from gradpy.ops.reduction import *
from gradpy.ops.repeating import *
from gradpy.ops.sampling import *
from gradpy.ops.scattering import *
from gradpy.ops.searching import *
from gradpy.ops.softmax import *
from gradpy.ops.special import *
from gradpy.ops.statistics import *
from gradpy.ops.views import *
from gradpy.serialization import load, save
from gradpy.settings import *
from gradpy.sparse import sparse_coo_tensor, spmm

__version__ = "0.1.0"

half, float, double, int, long = float16, float32, float64, int32, int64
newaxis = None

__all__ = [
    "GradScaler", "OutOfMemoryError", "Size", "Tensor", "accelerator", "amp", "autocast", "autograd", "backends",
    "bfloat16", "bool", "channels_last", "compile", "compiler", "contiguous_format", "cosine_similarity", "cuda",
    "device", "distributed", "distributions", "double", "draw", "dtype", "e", "enable_grad", "finfo", "float",
    "float16", "float32", "float64", "get_default_device", "half", "iinfo", "inf", "inference_mode", "int", "int32",
    "int64", "is_anomaly_check_nan_enabled", "is_anomaly_enabled", "is_complex", "is_floating_point", "is_grad_enabled",
    "is_tensor", "layout", "linalg", "load", "long", "memory_format", "mps", "nan", "newaxis", "nn", "no_grad", "optim",
    "pairwise_distance", "pi", "preserve_format", "profiler", "promote_types", "random", "save", "serialization",
    "set_default_device", "set_grad_enabled", "strided", "summary", "testing", "uint8", "utils", "vision",
    "sparse", "sparse_coo_tensor", "special", "spmm",
]  # fmt: skip
# In the order of the imports. Type checkers follow `+=` of a module's `__all__`, but not a loop.
__all__ += ops.aliases.__all__
__all__ += ops.arithmetic.__all__
__all__ += ops.contraction.__all__
__all__ += ops.conv.__all__
__all__ += ops.conversion.__all__
__all__ += ops.counting.__all__
__all__ += ops.creation.__all__
__all__ += ops.generator.__all__
__all__ += ops.gradients.__all__
__all__ += ops.host.__all__
__all__ += ops.indexing.__all__
__all__ += ops.joining.__all__
__all__ += ops.legacy.__all__
__all__ += ops.logic.__all__
__all__ += ops.matrices.__all__
__all__ += ops.norms.__all__
__all__ += ops.ordering.__all__
__all__ += ops.pointwise.__all__
__all__ += ops.pool.__all__
__all__ += ops.printing.__all__
__all__ += ops.products.__all__
__all__ += ops.random.__all__
__all__ += ops.ranks.__all__
__all__ += ops.rearrange.__all__
__all__ += ops.reduction.__all__
__all__ += ops.repeating.__all__
__all__ += ops.sampling.__all__
__all__ += ops.scattering.__all__
__all__ += ops.searching.__all__
__all__ += ops.softmax.__all__
__all__ += ops.special.__all__
__all__ += ops.statistics.__all__
__all__ += ops.views.__all__
__all__ += settings.__all__
