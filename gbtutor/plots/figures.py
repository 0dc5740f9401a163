"""Making a figure, and putting it on the page with or without sliders."""

import io
from collections.abc import Callable
from typing import Any

import ipywidgets
from IPython.display import Image, display
from matplotlib.figure import Figure


def figure(
    columns: int = 1, rows: int = 1, size: tuple[float, float] | None = None, **options: Any
) -> tuple[Figure, Any]:
    """A figure and its axes, like `plt.subplots`, sized to fit a notebook page."""
    fig = Figure(figsize=size or (5.5 if columns == 1 else min(4.2 * columns, 10), 3.3 * rows))
    return fig, fig.subplots(rows, columns, **options)


def show(fig: Figure, alt: str) -> None:
    """Display a figure. `alt` says what it shows, for a reader who cannot see it."""
    png = io.BytesIO()
    fig.savefig(png, format="png", dpi=100, metadata={"Software": None})
    display(Image(png.getvalue(), alt=alt))


def slider(plot: Callable[..., None], **ranges: Any) -> None:
    """Redraw `plot` as its arguments move: a (low, high, step) is a slider, a list is a menu."""
    panel = ipywidgets.interactive(plot, **ranges)
    for control in panel.children[:-1]:
        control.style.description_width = "initial"
        if control.has_trait("continuous_update"):
            control.continuous_update = False
    display(panel)
