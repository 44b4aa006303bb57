"""Draws a training run: its curves and some predictions."""

import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from gradpy import Tensor


def draw(
    path: Path,
    losses: list[float],
    accuracies: list[float],
    images: Tensor,
    labels: Tensor,
    guesses: Tensor,
    classes: list[str],
) -> bool:
    """Write the picture, and return whether that was possible."""
    if not find_spec("matplotlib"):
        print("no picture: it needs `pip install matplotlib`", file=sys.stderr)
        return False
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 6.5), layout="constrained")
    top, bottom = figure.subfigures(2, 1)
    loss_axes, accuracy_axes = top.subplots(1, 2)

    window = min(50, len(losses))
    epochs = np.linspace(0, len(accuracies), len(losses))
    loss_axes.plot(epochs, losses, color="lightsteelblue", linewidth=0.4)
    loss_axes.plot(epochs[window - 1 :], np.convolve(losses, np.ones(window) / window, "valid"))
    loss_axes.set(xlabel="epoch", title="training loss", yscale="log")

    accuracy_axes.plot(range(1, len(accuracies) + 1), accuracies, marker="o")
    accuracy_axes.set(xlabel="epoch", title=f"test accuracy: {accuracies[-1]:.2f}%")
    accuracy_axes.xaxis.get_major_locator().set_params(integer=True)

    bottom.suptitle("predictions, with mistakes in red")
    for axes, image, label, guess in zip(bottom.subplots(2, 8).flat, images, labels.tolist(), guesses.tolist()):
        axes.imshow(image.squeeze(0).numpy(), cmap="gray_r")
        axes.set_title(classes[guess], color="black" if guess == label else "red", fontsize=9)
        axes.axis("off")
    figure.savefig(path)
    return True
