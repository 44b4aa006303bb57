"""Quantization, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(
    globals(),
    "DeQuantStub QConfig QuantStub convert fuse_modules fuse_modules_qat get_default_qat_qconfig "
    "get_default_qconfig prepare prepare_qat quantize_dynamic",
)
