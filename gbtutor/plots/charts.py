"""Charts of results. Where there are several seeds, every one of them is shown."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from gbtutor.plots.style import CLEAN, INK


def bars(
    ax: Axes, values: Mapping[str, ArrayLike], xlabel: str, colours: str | Sequence[str] = CLEAN
) -> None:
    """A bar for the mean of each named share, from 0 to 1, with a dot for each run."""
    runs = [np.atleast_1d(np.asarray(each, dtype=float)) for each in values.values()]
    ax.barh(range(len(runs)), [each.mean() for each in runs], color=colours, height=0.6)
    for row, each in enumerate(runs):
        if len(each) > 1:
            ax.plot(each, [row] * len(each), "o", color=INK, markersize=4, markeredgecolor="white")
        ax.text(each.max() + 0.02, row, f"{each.mean():.2f}", va="center")
    ax.set_yticks(range(len(runs)), list(values))
    ax.set(xlabel=xlabel, xlim=(0, 1.12), xticks=np.linspace(0, 1, 6), ylim=(len(runs) - 0.4, -0.6))


def curves(ax: Axes, table: pd.DataFrame, x: str, colours: Mapping[str, str], ylabel: str) -> None:
    """A line for each column in `colours`: the mean over rows with equal `x`, and their range."""
    tidy = table.melt(x, list(colours), var_name="curve", value_name=ylabel)
    sns.lineplot(
        tidy,
        x=x,
        y=ylabel,
        hue="curve",
        style="curve",
        palette=dict(colours),
        markers=table[x].nunique() <= 15,
        errorbar=("pi", 100),
        ax=ax,
    )
    ax.legend(title=None)


def draw_matrix(ax: Axes, matrix: ArrayLike, title: str, rows: str, columns: str) -> None:
    """A matrix in shades of grey, with its entries written in if it is small."""
    matrix = np.asarray(matrix, dtype=float)
    whole = bool((matrix == matrix.round()).all())
    small = max(matrix.shape) <= 10
    sns.heatmap(
        matrix,
        annot=small,
        fmt=".0f" if whole else ".2f",
        cmap="Greys",
        vmin=min(0, matrix.min()),
        cbar=not small,
        square=True,
        linewidths=0.5 * small,
        linecolor="#DDDDDD",
        ax=ax,
    )
    ax.set(title=title, ylabel=rows, xlabel=columns)
    ax.tick_params(length=0, labelrotation=0)
