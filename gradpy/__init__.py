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
    fft,
    func,
    hub,
    linalg,
    masked,
    mps,
    nn,
    onnx,
    ops,
    optim,
    overrides,
    profiler,
    random,
    serialization,
    settings,
    signal,
    sparse,
    special,
    testing,
    utils,
    vision,
)
from gradpy._tensor import Tensor
from gradpy._tensor.printing import set_printoptions
from gradpy.amp import GradScaler, autocast
from gradpy.amp.autocast_mode import (
    clear_autocast_cache,
    get_autocast_cpu_dtype,
    get_autocast_dtype,
    get_autocast_gpu_dtype,
    is_autocast_cache_enabled,
    is_autocast_cpu_enabled,
    is_autocast_enabled,
)
from gradpy.autograd import is_anomaly_check_nan_enabled, is_anomaly_enabled
from gradpy.backends.registry import get_default_device, set_default_device
from gradpy.compiler import compile
from gradpy.core.devices import device
from gradpy.core.dtypes import (
    bfloat16,
    can_cast,
    complex64,
    complex128,
    dtype,
    finfo,
    float8_e4m3fn,
    float8_e4m3fnuz,
    float8_e5m2,
    float8_e5m2fnuz,
    float8_e8m0fnu,
    float16,
    float32,
    float64,
    iinfo,
    int8,
    int16,
    int32,
    int64,
    promote_types,
    uint8,
    uint16,
    uint32,
    uint64,
)
from gradpy.core.dtypes import bool_ as bool
from gradpy.core.errors import OutOfMemoryError
from gradpy.core.formats import (
    channels_last,
    contiguous_format,
    layout,
    memory_format,
    preserve_format,
    sparse_coo,
    sparse_csc,
    sparse_csr,
    strided,
)
from gradpy.core.shapes import Size
from gradpy.engine.grad_mode import (
    enable_grad,
    inference_mode,
    is_grad_enabled,
    is_inference_mode_enabled,
    no_grad,
    set_grad_enabled,
)
from gradpy.func import vmap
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
from gradpy.nn.top_level import *
from gradpy.ops.exports import *
from gradpy.ops.generator import *
from gradpy.ops.legacy import *
from gradpy.ops.metadata import is_tensor
from gradpy.ops.storage import TypedStorage, UntypedStorage
from gradpy.serialization import load, save
from gradpy.serialization.old_paths import keep_old_paths as _keep_old_paths
from gradpy.settings import *
from gradpy.sparse import sparse_coo_tensor, spmm

__version__ = "0.2.0"

half, float, double, short, int, long = float16, float32, float64, int16, int32, int64
cfloat, cdouble = complex64, complex128
newaxis = None
_keep_old_paths()

__all__ = [
    "GradScaler", "OutOfMemoryError", "Size", "Tensor", "TypedStorage", "UntypedStorage", "accelerator", "amp",
    "autocast", "autograd", "backends", "bfloat16", "bool", "can_cast", "cdouble", "cfloat", "channels_last",
    "clear_autocast_cache", "compile", "compiler", "complex128", "complex64", "contiguous_format", "conv1d", "conv2d",
    "conv_transpose1d", "conv_transpose2d", "cosine_similarity", "cuda", "device", "distributed", "distributions",
    "double", "draw", "dtype", "e", "enable_grad", "fft", "finfo", "float", "float16", "float32", "float64",
    "float8_e4m3fn", "float8_e4m3fnuz", "float8_e5m2", "float8_e5m2fnuz", "float8_e8m0fnu", "func",
    "get_autocast_cpu_dtype", "get_autocast_dtype", "get_autocast_gpu_dtype", "get_default_device", "half", "hub",
    "iinfo", "inf", "inference_mode", "int", "int16", "int32", "int64", "int8", "is_anomaly_check_nan_enabled",
    "is_anomaly_enabled", "is_autocast_cache_enabled", "is_autocast_cpu_enabled", "is_autocast_enabled",
    "is_grad_enabled", "is_inference_mode_enabled", "is_tensor", "layout", "linalg", "load", "long", "masked",
    "max_pool1d", "max_pool2d", "memory_format", "mps", "nan", "newaxis", "nn", "no_grad", "onnx", "optim", "overrides",
    "pairwise_distance", "pi", "preserve_format", "profiler", "promote_types", "random", "save", "serialization",
    "set_default_device", "set_grad_enabled", "set_printoptions", "short", "signal", "sparse", "sparse_coo",
    "sparse_coo_tensor", "sparse_csc", "sparse_csr", "special", "spmm", "strided", "summary", "testing", "uint16",
    "uint32", "uint64", "uint8", "utils", "vision", "vmap",
]  # fmt: skip
# Type checkers follow `+=` of a module's `__all__`, but not a loop.
__all__ += nn.top_level.__all__
__all__ += ops.exports.__all__
__all__ += ops.generator.__all__
__all__ += ops.legacy.__all__
__all__ += settings.__all__
