"""What an export returns."""

from __future__ import annotations

import copy
import os
from pathlib import Path
from typing import IO, Any

from gradpy._tensor import Tensor
from gradpy.core import pytree
from gradpy.ops.from_data import from_numpy

_MOST_BYTES = 2**31 - 2**26  # of weights in one message, which protobuf limits to 2 GiB


class ONNXProgram:
    """An exported model. `model_proto` is its `onnx.ModelProto`."""

    def __init__(self, model_proto: Any, keywords: tuple[str, ...] = ()) -> None:
        self.model_proto = model_proto
        self._keywords = keywords
        self._session: Any = None

    def save(self, destination: str | os.PathLike[str] | IO[bytes], *, external_data: bool | None = None) -> None:
        """Write to a path or a binary file. With `external_data`, which is the default only for weights of about 2 GB
        or more, those go into a second file, whose name ends in ".data"."""
        import onnx

        model = self.model_proto
        large = sum(len(each.raw_data) for each in model.graph.initializer) > _MOST_BYTES
        if not isinstance(destination, (str, os.PathLike)):
            if large:
                raise ValueError("onnx: weights of 2 GB or more need a file of their own, and so a path to save to")
            destination.write(model.SerializeToString())
            return
        if large and external_data is False:
            raise ValueError("onnx: weights of 2 GB or more need external_data")
        if external_data or large:
            model = copy.deepcopy(model)
            _move_weights(model, Path(f"{os.fspath(destination)}.data"))
        onnx.save_model(model, destination, "protobuf")

    def optimize(self) -> None:
        """Do nothing more: `export` has folded the constants, unless it was told not to."""

    def __call__(self, *args: Any, **kwargs: Any) -> tuple[Tensor, ...]:
        """Run in onnxruntime, on arguments like the example's, and return each output as a cpu tensor."""
        import onnxruntime

        if self._session is None:
            message = self.model_proto.SerializeToString()
            self._session = onnxruntime.InferenceSession(message, providers=["CPUExecutionProvider"])
        if unknown := kwargs.keys() - self._keywords:
            raise TypeError(f"the model was exported without the keyword arguments {sorted(unknown)}")
        tensors = pytree.leaves((args, [kwargs.get(name) for name in self._keywords]), Tensor)
        names = [each.name for each in self._session.get_inputs()]
        if len(tensors) != len(names):
            raise TypeError(f"expected a tensor for each of {names}, got {len(tensors)}")
        feed = {name: x.detach().cpu().contiguous().numpy() for name, x in zip(names, tensors)}
        return tuple(map(from_numpy, self._session.run(None, feed)))


def _move_weights(model: Any, path: Path) -> None:
    from onnx.external_data_helper import set_external_data

    with path.open("wb") as file:
        for each in model.graph.initializer:
            if len(data := each.raw_data) >= 1024:  # shapes must stay where shape inference can read them
                file.write(bytes(-file.tell() % 64))
                set_external_data(each, path.name, file.tell(), len(data))
                file.write(data)
                each.ClearField("raw_data")
