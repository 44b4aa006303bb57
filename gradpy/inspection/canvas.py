"""What every picture needs from graphviz: an empty graph in one style, safe labels, and a file."""

from __future__ import annotations

import os
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from graphviz import Digraph

__all__ = ["INPUT", "OUTPUT", "label", "new_graph", "render"]

# Node attributes for the two ends of a graph. The default style is an op's.
INPUT = {"fillcolor": "#d6e6fa"}
OUTPUT = {"fillcolor": "#d5f0d5"}


def _graphviz() -> ModuleType:
    try:
        import graphviz
    except ImportError as error:
        raise ImportError("draw() needs the graphviz package: pip install graphviz", name="graphviz") from error
    return graphviz


def new_graph() -> Digraph:
    """An empty graph. Give its nodes plain ids, and put every name in a `label`."""
    font = {"fontname": "Helvetica", "fontsize": "11"}
    return _graphviz().Digraph(
        graph_attr=font | {"ranksep": "0.3"},
        node_attr=font | {"shape": "box", "style": "rounded,filled", "fillcolor": "#f2f2f2", "height": "0.3"},
        edge_attr=font | {"fontsize": "9", "arrowsize": "0.7"},
    )


def label(*lines: object) -> str:
    """A label that shows these lines as they are. Add nothing to it: a new string would lose its protection."""
    text = "\n".join(map(str, lines))
    # Control characters would end the string or make an invalid SVG file.
    text = "".join(each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in text)
    graphviz = _graphviz()
    return graphviz.nohtml(graphviz.escape(text).replace("&", "&amp;").replace("\n", r"\n"))  # dot reads entities


def render(graph: Digraph, path: str | os.PathLike[str]) -> None:
    """Write one file, in the format that its suffix names. `.dot` and `.gv` get the source, without running dot."""
    graphviz, file = _graphviz(), Path(path)
    kind = file.suffix[1:].lower()
    if kind not in graphviz.FORMATS:
        raise ValueError(f"draw(): {file.name!r} must end in a graphviz format, such as .svg, .png, .pdf or .dot")
    try:
        file.write_bytes(graph.source.encode() if kind in ("dot", "gv") else graph.pipe(format=kind))
    except graphviz.ExecutableNotFound:
        raise RuntimeError(
            f"draw() needs Graphviz's dot program to write {file.name!r}. Install it (apt install graphviz, "
            "brew install graphviz or winget install graphviz), or write a .dot file."
        ) from None
