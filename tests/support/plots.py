"""Check what a plot shows."""

import numpy as np
from matplotlib import colors, image
from matplotlib.figure import Figure


def record_figures(monkeypatch):
    """A list that receives each figure that this process saves."""
    figures, savefig = [], Figure.savefig

    def record_and_save(self, *args, **kwargs):
        figures.append(self)
        savefig(self, *args, **kwargs)

    monkeypatch.setattr(Figure, "savefig", record_and_save)
    return figures


def count_pixels(png_file, color):
    """Decode a PNG, and count the pixels of a matplotlib color."""
    pixels = image.imread(png_file, "png")[..., :3]
    return int(np.all(np.abs(pixels - colors.to_rgb(color)) < 0.02, axis=2).sum())
