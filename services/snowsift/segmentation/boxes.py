"""This module holds boxes as plain numbers. As messages, those of a long scan would take gigabytes."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain
from operator import attrgetter
from typing import NamedTuple

from snowsift.v1 import common_pb2

_EDGES = attrgetter("left", "top", "right", "bottom")


class Box(NamedTuple):
    """A box's edges are shares of the page's width and height, from its top left corner."""

    left: float
    top: float
    right: float
    bottom: float

    @staticmethod
    def of(message: common_pb2.Box) -> "Box":
        return Box(*_EDGES(message))

    def message(self) -> common_pb2.Box:
        return common_pb2.Box(left=self.left, top=self.top, right=self.right, bottom=self.bottom)


class Boxes:
    """Boxes holds several boxes as four 32-bit numbers each, which is the precision that messages have."""

    __slots__ = ("_edges",)

    def __init__(self, edges: "array[float]") -> None:
        self._edges = edges

    @staticmethod
    def of(boxes: Iterable[Box | common_pb2.Box]) -> "Boxes":
        # An array that is made from a list takes no more memory than it needs.
        return Boxes(array("f", list(chain.from_iterable(map(_EDGES, boxes)))))

    def __len__(self) -> int:
        return len(self._edges) // 4

    def __getitem__(self, index: int) -> Box:
        start = 4 * range(len(self))[index]
        return Box(*self._edges[start : start + 4])

    def __iter__(self) -> Iterator[Box]:
        return (self[index] for index in range(len(self)))

    def cut(self, start: int, end: int | None = None) -> "Boxes":
        return Boxes(self._edges[4 * start : None if end is None else 4 * end])

    def bounding_box(self) -> Box:
        """Returns the smallest box around them all. There must be at least one."""
        edges = self._edges
        return Box(min(edges[::4]), min(edges[1::4]), max(edges[2::4]), max(edges[3::4]))


NO_BOXES = Boxes(array("f"))
