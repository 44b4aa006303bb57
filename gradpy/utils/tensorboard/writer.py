"""`SummaryWriter`."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from gradpy.utils.tensorboard import projector, summary
from gradpy.utils.tensorboard.arrays import rendered
from gradpy.utils.tensorboard.events import FileWriter
from gradpy.utils.tensorboard.graph import graph_of

Step = Any  # an integer, a tensor of one, or None
Time = float | None

_EDGES = np.cumprod([1e-12, *[1.1] * 773]).tolist()  # up to 1e20


class SummaryWriter:
    """Writes a run's logs into `log_dir`, or else into `runs/<time>_<host><comment>`.

    With `purge_step`, TensorBoard hides what an earlier run in the folder logged from that step on.
    Every value may be a tensor on any device, or a NumPy array. Logging a tensor waits for it.
    """

    def __init__(
        self,
        log_dir: str | os.PathLike[str] | None = None,
        comment: str = "",
        purge_step: int | None = None,
        max_queue: int = 10,
        flush_secs: float = 120,
        filename_suffix: str = "",
    ) -> None:
        self.log_dir = log_dir or os.path.join(
            "runs", f"{time.strftime('%b%d_%H-%M-%S')}_{socket.gethostname()}{comment}"
        )
        self.max_queue, self.flush_secs, self.filename_suffix = max_queue, flush_secs, filename_suffix
        self.default_bins = [*(-each for each in reversed(_EDGES)), 0, *_EDGES]
        self.all_writers: dict[str, FileWriter] = {}
        self._embeddings: dict[str, Any] = {}
        self.file_writer = self._writer_in(str(self.log_dir))
        if purge_step is not None:
            self.file_writer.add_event(Event(file_version="brain.Event:2"), purge_step)
            self.file_writer.add_event(Event(session_log=SessionLog(status=SessionLog.START)), purge_step)

    def _writer_in(self, folder: str) -> FileWriter:
        if folder not in self.all_writers:
            self.all_writers[folder] = FileWriter(folder, self.max_queue, self.flush_secs, self.filename_suffix)
        return self.all_writers[folder]

    def _get_file_writer(self) -> FileWriter:
        return self.file_writer

    def _add(self, message: Any, step: Step = None, walltime: Time = None) -> None:
        self._get_file_writer().add_summary(message, step, walltime)

    def get_logdir(self) -> str | os.PathLike[str]:
        """Return the run's folder."""
        return self.log_dir

    def flush(self) -> None:
        """Wait until everything is in the files."""
        for each in self.all_writers.values():
            each.flush()

    def close(self) -> None:
        """Flush and close the files. Logging more starts new ones."""
        for each in self.all_writers.values():
            each.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    # Numbers.

    def add_scalar(
        self,
        tag: str,
        scalar_value: Any,
        global_step: Step = None,
        walltime: Time = None,
        new_style: bool = False,
        double_precision: bool = False,
    ) -> None:
        """Log one number."""
        self._add(summary.scalar(tag, scalar_value, None, new_style, double_precision), global_step, walltime)

    def add_scalars(
        self, main_tag: str, tag_scalar_dict: Mapping[str, Any], global_step: Step = None, walltime: Time = None
    ) -> None:
        """Log numbers for one chart. Each becomes a run of its own, in a folder under this one."""
        walltime = time.time() if walltime is None else walltime
        for tag, value in tag_scalar_dict.items():
            writer = self._writer_in(f"{self.log_dir}/{main_tag.replace('/', '_')}_{tag}")
            writer.add_summary(summary.scalar(main_tag, value), global_step, walltime)

    def add_custom_scalars(self, layout: Mapping[str, Mapping[str, Sequence[Any]]]) -> None:
        """Arrange scalars in charts, once a run: `{category: {title: ["Multiline" or "Margin", tags]}}`."""
        self._add(summary.custom_scalars(layout))

    def add_custom_scalars_multilinechart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """`add_custom_scalars` with one chart of several lines."""
        self.add_custom_scalars({category: {title: ["Multiline", tags]}})

    def add_custom_scalars_marginchart(
        self, tags: Sequence[str], category: str = "default", title: str = "untitled"
    ) -> None:
        """`add_custom_scalars` with one chart of a value and its lower and upper bounds."""
        self.add_custom_scalars({category: {title: ["Margin", tags]}})

    def add_hparams(
        self,
        hparam_dict: dict[str, Any],
        metric_dict: dict[str, Any],
        hparam_domain_discrete: dict[str, list[Any]] | None = None,
        run_name: str | None = None,
        global_step: Step = None,
    ) -> None:
        """Log settings and their results, as a run in the folder `run_name` under this one."""
        messages = summary.hparams(hparam_dict, metric_dict, hparam_domain_discrete)
        with SummaryWriter(os.path.join(self.log_dir, run_name or str(time.time()))) as run:
            for each in (*messages, *(summary.scalar(*metric) for metric in metric_dict.items())):
                run._add(each, global_step)

    def add_tensor(self, tag: str, tensor: Any, global_step: Step = None, walltime: Time = None) -> None:
        """Log a whole tensor."""
        self._add(summary.tensor_proto(tag, tensor), global_step, walltime)

    def add_histogram(
        self,
        tag: str,
        values: Any,
        global_step: Step = None,
        bins: Any = "tensorflow",
        walltime: Time = None,
        max_bins: int | None = None,
    ) -> None:
        """Log how values are spread. `bins` is as for NumPy; by default each is a tenth wider than the last."""
        bins = self.default_bins if isinstance(bins, str) and bins == "tensorflow" else bins
        self._add(summary.histogram(tag, values, bins, max_bins), global_step, walltime)

    def add_histogram_raw(
        self,
        tag: str,
        min: Any,
        max: Any,
        num: Any,
        sum: Any,
        sum_squares: Any,
        bucket_limits: Any,
        bucket_counts: Any,
        global_step: Step = None,
        walltime: Time = None,
    ) -> None:
        """Log a histogram that is already counted. `bucket_limits` are the right edges."""
        message = summary.histogram_raw(tag, min, max, num, sum, sum_squares, bucket_limits, bucket_counts)
        self._add(message, global_step, walltime)

    def add_pr_curve(
        self,
        tag: str,
        labels: Any,
        predictions: Any,
        global_step: Step = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Time = None,
    ) -> None:
        """Log precision against recall, for labels of 0 or 1 and predicted probabilities."""
        self._add(summary.pr_curve(tag, labels, predictions, num_thresholds, weights), global_step, walltime)

    def add_pr_curve_raw(
        self,
        tag: str,
        true_positive_counts: Any,
        false_positive_counts: Any,
        true_negative_counts: Any,
        false_negative_counts: Any,
        precision: Any,
        recall: Any,
        global_step: Step = None,
        num_thresholds: int = 127,
        weights: Any = None,
        walltime: Time = None,
    ) -> None:
        """Log a curve from the counts at each threshold."""
        counts = true_positive_counts, false_positive_counts, true_negative_counts, false_negative_counts
        self._add(summary.pr_curve_raw(tag, *counts, precision, recall, num_thresholds, weights), global_step, walltime)

    # Pictures, sound and text.

    def add_image(
        self, tag: str, img_tensor: Any, global_step: Step = None, walltime: Time = None, dataformats: str = "CHW"
    ) -> None:
        """Log a picture. White is 255 in uint8, and otherwise 1."""
        self._add(summary.image(tag, img_tensor, dataformats=dataformats), global_step, walltime)

    def add_images(
        self, tag: str, img_tensor: Any, global_step: Step = None, walltime: Time = None, dataformats: str = "NCHW"
    ) -> None:
        """Log a batch of pictures as a grid, eight to a row."""
        self.add_image(tag, img_tensor, global_step, walltime, dataformats)

    def add_image_with_boxes(
        self,
        tag: str,
        img_tensor: Any,
        box_tensor: Any,
        global_step: Step = None,
        walltime: Time = None,
        rescale: float = 1,
        dataformats: str = "CHW",
        labels: str | Sequence[str] | None = None,
    ) -> None:
        """Log a picture with boxes, each (x1, y1, x2, y2). `labels` show only if there is one for each."""
        labels = [labels] if isinstance(labels, str) else labels
        labels = labels if labels is not None and len(labels) == len(box_tensor) else None
        self._add(summary.image_boxes(tag, img_tensor, box_tensor, rescale, dataformats, labels), global_step, walltime)

    def add_figure(
        self, tag: str, figure: Any, global_step: Step = None, close: bool = True, walltime: Time = None
    ) -> None:
        """Log a matplotlib figure, or a list of them, as a picture."""
        pictures = [rendered(each, close) for each in (figure if isinstance(figure, list) else [figure])]
        self.add_image(tag, np.stack(pictures), global_step, walltime, "NHWC")

    def add_video(
        self, tag: str, vid_tensor: Any, global_step: Step = None, fps: float = 4, walltime: Time = None
    ) -> None:
        """Log clips of shape (N, time, C, H, W) as a GIF."""
        self._add(summary.video(tag, vid_tensor, fps), global_step, walltime)

    def add_audio(
        self, tag: str, snd_tensor: Any, global_step: Step = None, sample_rate: int = 44100, walltime: Time = None
    ) -> None:
        """Log one channel of sound, from -1 to 1."""
        self._add(summary.audio(tag, snd_tensor, sample_rate), global_step, walltime)

    def add_text(self, tag: str, text_string: str, global_step: Step = None, walltime: Time = None) -> None:
        """Log Markdown."""
        self._add(summary.text(tag, text_string), global_step, walltime)

    # Shapes in space, and models.

    def add_mesh(
        self,
        tag: str,
        vertices: Any,
        colors: Any = None,
        faces: Any = None,
        config_dict: dict[str, Any] | None = None,
        global_step: Step = None,
        walltime: Time = None,
    ) -> None:
        """Log point clouds or meshes. Each part has shape (N, count, 3)."""
        self._add(summary.mesh(tag, vertices, colors, faces, config_dict), global_step, walltime)

    def add_embedding(
        self,
        mat: Any,
        metadata: Any = None,
        label_img: Any = None,
        global_step: Step = None,
        tag: str = "default",
        metadata_header: Sequence[str] | None = None,
    ) -> None:
        """Log the rows of `mat` for the projector, each with a label or a row of them, and a picture."""
        folder, step = str(self.log_dir), int(global_step or 0)
        entry = projector.write_embedding(folder, tag, step, mat, metadata, metadata_header, label_img)
        self._embeddings[entry.tensor_name] = entry
        projector.write_index(folder, self._embeddings.values())

    def add_graph(
        self, model: Any, input_to_model: Any = None, verbose: bool = False, use_strict_trace: bool = True
    ) -> None:
        """Log the modules and ops that one call in eval mode runs. A tuple or a list gives several arguments.

        Any container may be returned, whatever `use_strict_trace` is.
        """
        several = isinstance(input_to_model, (tuple, list))
        graph = graph_of(
            model, tuple(input_to_model) if several else () if input_to_model is None else (input_to_model,)
        )
        if verbose:
            print("\n".join(f"{node.name} = {node.op}({', '.join(node.input)})" for node in graph.node))
        self._get_file_writer().add_event(Event(graph_def=graph.SerializeToString()))
