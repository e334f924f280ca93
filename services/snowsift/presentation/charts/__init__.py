"""This module lays out line and dot charts, which `chart.svg` draws."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import jinja2

WIDTH, HEIGHT = 640, 380
LEFT, RIGHT, TOP, BOTTOM = 56, 624, 40, 332
# Okabe and Ito's, which the colour-blind can tell apart.
LINE_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555")
DOT_COLOURS = ("#c4c4c4", "#0072b2", "#d55e00", "#000000")


@dataclass(frozen=True)
class Series:
    name: str
    points: Sequence[Sequence[float]]
    dashed: bool = False
    notes: Sequence[str] = ()
    """Each note is what a dot says when it is pointed at."""
    colour: str = ""


@dataclass(frozen=True)
class Axis:
    label: str
    ticks: Sequence[tuple[float, str]]
    """Each tick has its position and its text."""


@dataclass(frozen=True)
class Chart:
    """A Chart is laid out in pixels. Without axes, its series are drawn as dots."""

    title: str
    series: Sequence[Series]
    x: Axis | None = None
    y: Axis | None = None

    def svg(self) -> str:
        frame = {"width": WIDTH, "height": HEIGHT, "left": LEFT, "right": RIGHT, "top": TOP, "bottom": BOTTOM}
        return environment().get_template("chart.svg").render(chart=self, **frame)


def lines(title: str, x_label: str, y_label: str, series: Sequence[Series], top: float = 0) -> Chart:
    """Returns a line chart. Both axes start at 0, and end past the largest value or at `top`."""
    points = [point for line in series for point in line.points]
    across, up = (_ticks(top or max(point[axis] for point in points)) for axis in (0, 1))
    x = Axis(x_label, [(_pixels((tick / across[-1], 0))[0], f"{tick:g}") for tick in across])
    y = Axis(y_label, [(_pixels((0, tick / up[-1]))[1], f"{tick:g}") for tick in up])
    scaled = [replace(line, points=[(a / across[-1], b / up[-1]) for a, b in line.points]) for line in series]
    return Chart(title, _placed(scaled, LINE_COLOURS), x, y)


def dots(title: str, series: Sequence[Series]) -> Chart:
    """Returns a dot chart of coordinates from 0 to 1."""
    return Chart(title, _placed(series, DOT_COLOURS))


@cache
def environment(package: str = __name__, folder: str = ".") -> "jinja2.Environment":
    """Returns the Jinja environment for the templates in a folder of a package."""
    import jinja2

    loader = jinja2.PackageLoader(package, folder)
    return jinja2.Environment(
        loader=loader, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )


def _placed(series: Sequence[Series], colours: Sequence[str]) -> list[Series]:
    pairs = zip(series, colours, strict=False)
    return [
        replace(line, points=list(map(_pixels, line.points)), colour=colour)
        for line, colour in pairs
        if line.points
    ]


def _pixels(point: Sequence[float]) -> tuple[float, float]:
    return round(LEFT + point[0] * (RIGHT - LEFT), 1), round(BOTTOM - point[1] * (BOTTOM - TOP), 1)


def _ticks(largest: float) -> list[float]:
    """Returns up to six round steps from 0 that reach the value, such as 0, 50 ... 300 for 280."""
    largest = largest or 1
    unit = 10.0 ** math.floor(math.log10(largest / 6))
    step = next(unit * times for times in (1, 2, 5, 10) if largest <= 6 * unit * times)
    return [step * at for at in range(math.ceil(largest / step - 1e-9) + 1)]
