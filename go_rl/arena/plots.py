"""Plots of ratings with their intervals. matplotlib is slow to import, so import this module only to draw."""

import io
from collections.abc import Mapping
from pathlib import Path

from matplotlib.figure import Figure

from go_rl.common.files import write_atomically

Ratings = Mapping[str, tuple[float, float | None]]  # each name's Elo, and its 95% error if that is known

TOURNAMENT_AXIS = "Elo above the mean of the tournament, with 95% intervals"


class Plot(Figure):
    """A figure that a notebook shows, and that needs neither pyplot nor a screen."""

    def save(self, path: Path) -> None:
        write_atomically(path, self._repr_png_())

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png", dpi=100, bbox_inches="tight")  # The picture widens to fit long names.
        return png.getvalue()


def plot_ratings(ratings: Ratings, axis_label: str) -> Plot:
    """A row for each name, from the top down."""
    plot = Plot(figsize=(6.5, 0.6 + 0.4 * len(ratings)))
    axes = plot.subplots()
    elos, errors = zip(*ratings.values(), strict=True)
    rows = range(len(ratings))
    axes.errorbar(elos, rows, xerr=[error or 0 for error in errors], fmt="o")
    axes.set_yticks(rows, list(ratings), parse_math=False)
    axes.set_ylim(len(ratings) - 0.4, -0.6)
    axes.set_xlabel(axis_label)
    axes.grid(axis="x", alpha=0.3)
    return plot
