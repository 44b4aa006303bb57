"""Logs that TensorBoard shows. Importing this needs the tensorboard package."""

try:
    from tensorboard.summary.writer.record_writer import RecordWriter as RecordWriter
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        f"Logging to TensorBoard needs its package: pip install tensorboard ({error})", name=error.name
    ) from error

from gradpy.utils.tensorboard.events import FileWriter
from gradpy.utils.tensorboard.writer import SummaryWriter

__all__ = ["FileWriter", "SummaryWriter"]
