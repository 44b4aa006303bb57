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
    overrides,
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
from gradpy._tensor import Tensor
from gradpy._tensor.printing import set_printoptions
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
from gradpy.nn.functional import (
    conv1d,
    conv2d,
    conv_transpose1d,
    conv_transpose2d,
    cosine_similarity,
    max_pool1d,
    max_pool2d,
    pairwise_distance,
)
from gradpy.ops.exports import *
from gradpy.ops.generator import *
from gradpy.ops.legacy import BoolTensor, ByteTensor, DoubleTensor, FloatTensor, IntTensor, LongTensor
from gradpy.ops.metadata import is_tensor
from gradpy.ops.storage import TypedStorage, UntypedStorage
from gradpy.serialization import load, save
from gradpy.serialization.old_paths import keep_old_paths as _keep_old_paths
from gradpy.settings import *
from gradpy.sparse import sparse_coo_tensor, spmm

__version__ = "0.2.0"

half, float, double, int, long = float16, float32, float64, int32, int64
newaxis = None
_keep_old_paths()

__all__ = [
    "GradScaler", "OutOfMemoryError", "Size", "Tensor", "accelerator", "amp", "autocast", "autograd", "backends",
    "bfloat16", "bool", "channels_last", "compile", "compiler", "contiguous_format", "cosine_similarity", "cuda",
    "device", "distributed", "distributions", "double", "draw", "dtype", "e", "enable_grad", "finfo", "float",
    "float16", "float32", "float64", "get_default_device", "half", "iinfo", "inf", "inference_mode", "int", "int32",
    "int64", "is_anomaly_check_nan_enabled", "is_anomaly_enabled", "is_grad_enabled",
    "is_tensor", "layout", "linalg", "load", "long", "memory_format", "mps", "nan", "newaxis", "nn", "no_grad", "optim",
    "pairwise_distance", "pi", "preserve_format", "profiler", "promote_types", "random", "save", "serialization",
    "set_default_device", "set_grad_enabled", "strided", "summary", "testing", "uint8", "utils", "vision",
    "BoolTensor", "ByteTensor", "DoubleTensor", "FloatTensor", "IntTensor", "LongTensor", "TypedStorage",
    "UntypedStorage", "conv1d", "conv2d", "conv_transpose1d", "conv_transpose2d", "max_pool1d", "max_pool2d",
    "overrides", "set_printoptions",
    "sparse", "sparse_coo_tensor", "special", "spmm",
]  # fmt: skip
# Type checkers follow `+=` of a module's `__all__`, but not a loop.
__all__ += ops.exports.__all__
__all__ += ops.generator.__all__
__all__ += settings.__all__
