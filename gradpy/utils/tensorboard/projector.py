"""The files of TensorBoard's embedding projector."""

from __future__ import annotations

import math
import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from PIL import Image
from tensorboard.compat import tf
from tensorboard.plugins.projector.projector_config_pb2 import EmbeddingInfo, ProjectorConfig

from gradpy.utils.tensorboard.arrays import as_array, as_picture, encoded


def write_embedding(
    log_dir: str, name: str, step: int, points: Any, labels: Any, header: Sequence[str] | None, pictures: Any
) -> Any:
    """Returns the entry for `write_index`. Nothing is written unless all the arguments agree."""
    points = as_array(points)
    if points.ndim != 2:
        raise AssertionError(f"mat should have shape (points, features), got {list(points.shape)}")
    for what, given in (("labels", labels), ("images", pictures)):
        if given is not None and len(given) != len(points):
            raise AssertionError(f"got {len(points)} points but {len(given)} {what}")
    folder = f"{step:05}/" + re.sub(r"[%/\\]", lambda found: f"%{ord(found[0]):02x}", name)
    entry = EmbeddingInfo(tensor_name=f"{name}:{step:05}", tensor_path=f"{folder}/tensors.tsv")
    files = {entry.tensor_path: "".join("\t".join(map(str, row)) + "\n" for row in points.tolist()).encode()}
    if labels is not None:
        entry.metadata_path = f"{folder}/metadata.tsv"
        files[entry.metadata_path] = _table(labels, header)
    if pictures is not None:
        entry.sprite.image_path = f"{folder}/sprite.png"
        files[entry.sprite.image_path] = _sprite(pictures)
        entry.sprite.single_image_dim.extend([pictures.shape[3], pictures.shape[2]])
    tf.io.gfile.makedirs(posixpath.join(log_dir, folder))
    for path, data in files.items():
        _write(log_dir, path, data)
    return entry


def write_index(log_dir: str, entries: Iterable[Any]) -> None:
    _write(log_dir, "projector_config.pbtxt", str(ProjectorConfig(embeddings=entries)).encode())


def _table(labels: Any, header: Sequence[str] | None) -> bytes:
    labels = labels.tolist() if hasattr(labels, "tolist") else labels
    rows = [header, *labels] if header else [[each] for each in labels]
    if any(len(row) != len(rows[0]) for row in rows):
        raise AssertionError(f"each row of metadata should have the header's {len(rows[0])} columns")
    # The format has no quoting, so a tab or a line break in a label would shift the others.
    return "".join("\t".join(re.sub(r"[\t\r\n]", " ", str(cell)) for cell in row) + "\n" for row in rows).encode()


def _sprite(pictures: Any) -> bytes:
    """The projector needs as many rows of pictures as columns."""
    side = math.ceil(len(pictures) ** 0.5)
    grid = as_picture(pictures, "NCHW", side)
    return encoded(Image.fromarray(np.pad(grid, [(0, side * pictures.shape[2] - len(grid)), (0, 0), (0, 0)])))


def _write(log_dir: str, path: str, data: bytes) -> None:
    with tf.io.gfile.GFile(posixpath.join(log_dir, path), "wb") as file:  # the folder may be in a cloud
        file.write(data)
