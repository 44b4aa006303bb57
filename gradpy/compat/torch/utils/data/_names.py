"""What `torch.utils.data` has only as a name."""

from gradpy.compat.lacking import declare

declare(globals(), "IterDataPipe MapDataPipe")
