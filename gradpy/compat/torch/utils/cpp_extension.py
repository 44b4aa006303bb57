"""Native extensions, which cannot run on gradpy."""

from gradpy.compat.lacking import declare

declare(globals(), "BuildExtension CUDAExtension CppExtension load load_inline")

CUDA_HOME = ROCM_HOME = None
