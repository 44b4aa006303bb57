"""Runs exported models in onnxruntime, and compares them with gradpy."""

import io
import warnings

import numpy as np
import onnxruntime

import gradpy
from gradpy.core import pytree


def session(source):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


def assert_same(running, model, *args, tolerance=2e-5, **kwargs):
    tensors = pytree.leaves((args, kwargs), gradpy.Tensor)
    feed = {port.name: np.array(x.cpu().numpy()) for port, x in zip(running.get_inputs(), tensors, strict=True)}
    with gradpy.no_grad():
        wanted = pytree.leaves(model(*args, **kwargs), gradpy.Tensor)
    for got, each in zip(running.run(None, feed), wanted, strict=True):
        np.testing.assert_allclose(got, each.cpu().numpy(), rtol=tolerance, atol=tolerance, strict=True)


def check(model, make, example, *others, dynamic=None, tolerance=2e-5, **options):
    """Export at the sizes `example`, with no warning, and compare there and at the `others`. `make` takes sizes and
    returns the arguments. Returns the operators of the graph."""
    if isinstance(model, gradpy.nn.Module):
        model.eval()
    file = io.BytesIO()
    with warnings.catch_warnings(action="error", category=gradpy.onnx.OnnxExporterWarning):
        program = gradpy.onnx.export(model, make(*example), file, dynamic_shapes=dynamic, **options)
    running = session(file.getvalue())
    for sizes in example, *others:
        assert_same(running, model, *make(*sizes), tolerance=tolerance)
    return [node.op_type for node in program.model_proto.graph.node]
