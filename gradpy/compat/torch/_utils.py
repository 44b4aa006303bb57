"""Small helpers that libraries borrow."""

from gradpy import cuda, device, dtype
from gradpy.core.devices import DeviceLike


def _element_size(of: dtype) -> int:
    return of.itemsize


def _get_device_index(of: DeviceLike | None, optional: bool = False, allow_cpu: bool = False) -> int:
    chosen = device("cuda" if of is None else of)
    if chosen.type == "cpu":
        if not allow_cpu:
            raise ValueError(f"Expected a non cpu device, but got: {chosen}")
        return -1
    if chosen.index is None and not optional:
        raise ValueError(f"Expected a device with a specified index or an integer, but got: {of}")
    return cuda.current_device() if chosen.index is None else chosen.index
