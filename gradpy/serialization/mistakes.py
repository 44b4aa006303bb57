"""Files that people have in place of a checkpoint, known by their first bytes."""

from __future__ import annotations

import re

_KNOWN = {
    rb"\Z": "it is empty, so it was truncated or never written",
    rb"version https://git-lfs": "it is a Git LFS pointer, not the file itself. Run `git lfs pull`.",
    rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype|html|head|body|\?xml)": "it is a web page, so its download probably failed",
    rb"\x1f\x8b|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!": "it is compressed. Unpack it first.",
    rb"\x93NUMPY": "it is a NumPy array. Open it with numpy.load.",
    rb"\x89HDF": "it is an HDF5 file, as Keras writes",
    rb"GGUF": "it is a GGUF file, which gradpy does not read",
    rb"\x80[\x02-\x05](?!\0)[^\x8a]{7}": "it is truncated, or a plain pickle that torch.save did not write",
    rb"\0{8}": "it starts with zeros, so it was probably never completely written",
}


def explain(head: bytes) -> str | None:
    """What a file that starts with `head` is, if it is plainly not a checkpoint."""
    for pattern, explanation in _KNOWN.items():
        if re.match(pattern, head):
            return explanation
    if len(head) > 8 and not re.search(rb"[\0-\x08\x0e-\x1f]", head):
        return f"it is text, not a checkpoint: {head.decode(errors='replace')[:80]!r}"
    return None
