"""Collects the figures, prints them as they come, and writes them out."""

import json
from pathlib import Path
from typing import Any

from contestants import Failure

COLUMNS = ("gradpy", "compiled", "PyTorch", "tinygrad", "torchvulkan")


class Report:
    def __init__(self, **facts: Any) -> None:
        self.facts, self.rows, self.targets = facts, [], []
        print(", ".join(f"{name}: {value}" for name, value in facts.items()), "\n")
        print(f"{'ms':36}" + "".join(f"{name:>13}" for name in COLUMNS))

    def times(self, workload: str, times: dict[str, Any], remark: str = "") -> None:
        failures = {name: each.args for name, each in times.items() if isinstance(each, Failure)}
        seconds = {name: each for name, each in times.items() if name not in failures}
        self.rows.append({"workload": workload, "seconds": seconds, "failures": failures, "remark": remark})
        cells = {name: f"{1000 * each:.4g}" if each < 1 else f"{1000 * each:.0f}" for name, each in seconds.items()}
        cells |= {name: word for name, (word, _) in failures.items()}
        print(f"{workload:36}" + "".join(f"{cells.get(name, ''):>13}" for name in COLUMNS), "", remark, flush=True)

    def sizes(self, workload: str, nbytes: dict[str, int]) -> None:
        self.facts.setdefault("bytes", {})[workload] = nbytes
        print(f"{workload}, MiB:", ", ".join(f"{name} {each / 2**20:.1f}" for name, each in nbytes.items()), flush=True)

    def target(self, what: str, figure: float, least: float | None = None, most: float | None = None) -> None:
        met = figure >= least if least is not None else figure <= most
        self.targets.append({"what": what, "figure": figure, "at least": least, "at most": most, "met": bool(met)})

    def finish(self, path: Path) -> bool:
        """Returns whether every target was met."""
        print()
        for each in self.targets:
            bound = next(f"{name} {each[name]:g}" for name in ("at least", "at most") if each[name] is not None)
            print(f"{'met   ' if each['met'] else 'MISSED'}  {each['what']}: {each['figure']:.3g} ({bound})")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self.facts | {"rows": self.rows, "targets": self.targets}, indent=1))
        print("\nwritten:", path)
        return all(each["met"] for each in self.targets)

    def chart(self, path: Path) -> None:
        """Each training step's time, as a multiple of PyTorch's."""
        from matplotlib.figure import Figure

        steps = [row for row in self.rows if row["workload"].endswith(" step")]
        figure = Figure(figsize=(7, 3.6), layout="constrained")
        axes, names = figure.subplots(), [name for name in COLUMNS if name != "PyTorch"]
        for place, name in enumerate(names):
            found = {at: row["seconds"] for at, row in enumerate(steps) if name in row["seconds"]}
            ratios = [each[name] / each["PyTorch"] for each in found.values()]
            label = {"gradpy": "gradpy, eager", "compiled": "gradpy, compiled"}.get(name, name)
            bars = axes.bar([at + (place - 1.5) / 5 for at in found], ratios, 0.19, label=label)
            axes.bar_label(bars, [f"{each:.{1 if each < 20 else 0}f}" for each in ratios], fontsize=8)
        axes.set(yscale="log", ylabel="time, as a multiple of PyTorch's", ylim=(min(1, axes.get_ylim()[0]) or 1, None))
        axes.set_xticks(range(len(steps)), [row["workload"] for row in steps])
        axes.spines[["top", "right"]].set_visible(False)
        figure.legend(loc="outside upper center", ncols=len(names), frameon=False)
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
