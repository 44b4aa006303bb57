"""`export`, and its arguments."""

from __future__ import annotations

import contextlib
import enum
import importlib.util
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import IO, Any

from gradpy._tensor import Tensor
from gradpy.core import pytree
from gradpy.engine.grad_mode import no_grad
from gradpy.engine.transforms import current
from gradpy.nn import Module
from gradpy.onnx.errors import OnnxExporterError
from gradpy.onnx.program import ONNXProgram
from gradpy.testing import assert_close

_DEFAULT_OPSET = 20

# PyTorch's other options.
_UNSUPPORTED = (
    "custom_opsets", "custom_translation_table", "dump_exported_program", "export_modules_as_functions", "profile",
    "report",
)  # fmt: skip
_WITHOUT_EFFECT = ("artifacts_dir", "autograd_inlining", "fallback")


class TrainingMode(enum.Enum):
    """Whether a model is exported for evaluation, as it is, or for training."""

    EVAL = 0
    PRESERVE = 1
    TRAINING = 2


class OperatorExportTypes(enum.Enum):
    """Which operators a graph may have. Only `ONNX` is supported."""

    ONNX = 0
    ONNX_ATEN = 1
    ONNX_ATEN_FALLBACK = 2
    ONNX_FALLTHROUGH = 3


def is_in_onnx_export() -> bool:
    """Return whether `export` is tracing a model in this thread."""
    return current.tracer is not None


def export(
    model: Callable[..., Any],
    args: Any = (),
    f: str | os.PathLike[str] | IO[bytes] | None = None,
    *,
    kwargs: Mapping[str, Any] | None = None,
    verbose: bool | None = None,
    input_names: Sequence[str] | None = None,
    output_names: Sequence[str] | None = None,
    opset_version: int | None = None,
    dynamo: bool = True,
    external_data: bool | None = None,
    dynamic_shapes: Any = None,
    dynamic_axes: Mapping[str, Any] | None = None,
    export_params: bool = True,
    keep_initializers_as_inputs: bool | None = False,
    do_constant_folding: bool = True,
    optimize: bool = True,
    verify: bool = False,
    training: TrainingMode = TrainingMode.EVAL,
    operator_export_type: OperatorExportTypes = OperatorExportTypes.ONNX,
    **others: Any,
) -> ONNXProgram:
    """Trace `model(*args, **kwargs)` into an ONNX graph, and save that to `f` if it is given.

    The tensors among the arguments become the inputs, and all else is fixed. `dynamic_axes` or `dynamic_shapes` say
    which of their sizes may change. If the model reads values that depend on them, as `if x.sum() > 0` does, this
    raises, or with `dynamo=False` warns and keeps the example's.
    """
    _check(others, training, operator_export_type)
    if not callable(model):
        raise TypeError(f"onnx.export: expected a Module or a function, got {type(model).__name__}")
    if not (f is None or isinstance(f, (str, os.PathLike)) or hasattr(f, "write")):
        raise TypeError(f"onnx.export: f must be a path, a binary file or None, got {type(f).__name__}")
    if not importlib.util.find_spec("onnx"):
        raise ModuleNotFoundError("onnx.export needs the onnx package: pip install onnx", name="onnx")
    from gradpy.onnx.pipeline import Options, exported
    from gradpy.onnx.runs import Call, parameter_names

    args, kwargs = args if isinstance(args, tuple) else (args,), dict(kwargs or {})
    if not dynamo:  # PyTorch's older exporter takes keywords as a last dict, and orders them as the signature does
        if args and isinstance(args[-1], dict):
            args, kwargs = args[:-1], args[-1] | kwargs
        kwargs = {name: kwargs[name] for name in (*parameter_names(model), *kwargs) if name in kwargs}
    options = Options(
        opset=_DEFAULT_OPSET if opset_version is None else opset_version,
        input_names=input_names or (),
        output_names=output_names or (),
        dynamic_axes=dynamic_axes or {},
        dynamic_shapes=dynamic_shapes,
        strict=dynamo,
        export_params=export_params,
        weights_as_inputs=bool(keep_initializers_as_inputs),
        fold=do_constant_folding and optimize,
    )
    with _in_mode(model, training):
        program = ONNXProgram(exported(Call(model, args, kwargs), options), tuple(kwargs))
        if verify:
            _verify(program, model, args, kwargs)
    if verbose:
        for node in program.model_proto.graph.node:
            print(f"{', '.join(node.output)} = {node.op_type}({', '.join(node.input)})")
    if f is not None:
        program.save(f, external_data=external_data)
    return program


def _check(others: Mapping[str, Any], training: TrainingMode, operators: OperatorExportTypes) -> None:
    for name, value in others.items():
        if name not in (*_UNSUPPORTED, *_WITHOUT_EFFECT):
            raise TypeError(f"export() got an unexpected keyword argument {name!r}")
        if value and name in _UNSUPPORTED:
            raise NotImplementedError(f"onnx.export: {name} is not supported")
    if not isinstance(training, TrainingMode):
        raise TypeError(f"onnx.export: training must be an onnx.TrainingMode, got {training!r}")
    if operators is not OperatorExportTypes.ONNX:
        raise NotImplementedError(f"onnx.export: only ONNX's own operators can be exported, got {operators}")
    if current.tracer or current.levels or current.followers:
        raise OnnxExporterError("onnx.export: cannot run inside another export, or under vmap or forward mode")


@contextlib.contextmanager
def _in_mode(model: Callable[..., Any], training: TrainingMode) -> Iterator[None]:
    if not isinstance(model, Module) or training is TrainingMode.PRESERVE:
        yield
        return
    before = [(each, each.training) for each in model.modules()]
    model.train(training is TrainingMode.TRAINING)
    try:
        yield
    finally:
        for each, was in before:
            each.training = was


def _verify(program: ONNXProgram, model: Callable[..., Any], args: Any, kwargs: Any) -> None:
    found = program(*args, **kwargs)
    args, kwargs = pytree.map(Tensor.clone, (args, kwargs), Tensor)
    with no_grad():
        results = [each for each in pytree.leaves(model(*args, **kwargs)) if each is not None]
    for got, wanted in zip(found, results):
        if isinstance(wanted, Tensor):
            tolerance = 1e-2 if wanted.dtype._narrow_float else 1e-4 if wanted.is_floating_point() else 0
            try:
                assert_close(got, wanted.cpu(), rtol=tolerance, atol=tolerance, equal_nan=True)
            except AssertionError as error:
                raise OnnxExporterError(f"onnx.export: onnxruntime's results are not the model's. {error}") from None
