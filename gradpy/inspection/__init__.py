"""Shows what a model is made of: a picture of its graph, and a table of its layers."""

from gradpy.inspection.drawing import draw
from gradpy.inspection.summaries import summary

__all__ = ["draw", "summary"]
