"""Text tables, for a model's summary and a profile."""

from __future__ import annotations


def laid_out(rows: list[list[str]], align: str, footer: list[str]) -> str:
    """The first row is the heading. `align` has a "<" or a ">" for each column."""
    specs = [f"{side}{max(map(len, column))}" for side, column in zip(align, zip(*rows))]
    heading, *lines = ("  ".join(map(format, row, specs)) for row in rows)
    rule = "-" * len(heading)
    return "\n".join(each.rstrip() for each in (heading, rule, *lines, rule, *footer))
