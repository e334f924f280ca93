"""A spool is a list that moves to disk once it is long."""

import tempfile
import threading
import weakref
from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any, Generic, TypeVar

from google.protobuf.message import Message

from snowsift.system.memory import LARGE_BYTES

M = TypeVar("M", bound=Message)


class ByteSpool:
    """A ByteSpool is a list of byte strings.

    Its file is private and has no name, so no text outlives a crash.
    """

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(LARGE_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._offsets = array("Q", [0])
        self._position = threading.Lock()

    @property
    def size(self) -> int:
        """Returns the size of all the items, in bytes."""
        return self._offsets[-1]

    def append(self, data: bytes) -> None:
        with self._position:
            if self._file.tell() != self.size:
                self._file.seek(self.size)
            self._offsets.append(self.size + self._file.write(data))

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> bytes:
        index = range(len(self))[index]
        with self._position:
            self._file.seek(self._offsets[index])
            return self._file.read(self._offsets[index + 1] - self._offsets[index])


class Spool(Generic[M]):
    """A Spool is a list of messages, each of which is parsed when it is asked for."""

    def __init__(self, kind: type[M], messages: Iterable[M] = ()) -> None:
        self._kind = kind
        self.serialized = ByteSpool()
        for message in messages:
            self.append(message)

    @property
    def size(self) -> int:
        return self.serialized.size

    def append(self, message: M) -> None:
        self.serialized.append(message.SerializeToString())

    def __len__(self) -> int:
        return len(self.serialized)

    def __getitem__(self, index: int) -> M:
        return self._kind.FromString(self.serialized[index])

    def __iter__(self) -> Iterator[M]:
        return (self[index] for index in range(len(self)))


class SpooledField(Generic[M]):
    """A SpooledField lists a repeated field of a spool's messages. Read in order, each is parsed once."""

    def __init__(self, messages: Spool[Any], field: str, counts: Mapping[int, int]) -> None:
        """`counts` has the number of items in each message that has any, by the message's index."""
        self._messages, self._field = messages, field
        self._indices, self._starts = list(counts), list(accumulate(counts.values(), initial=0))
        self._last: tuple[int, Sequence[M]] = (-1, ())

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> M:
        index = range(len(self))[index]
        number, last = bisect_right(self._starts, index) - 1, self._last
        if last[0] != number:
            last = self._last = number, self._items(number)
        return last[1][index - self._starts[number]]

    def __iter__(self) -> Iterator[M]:
        return chain.from_iterable(map(self._items, range(len(self._indices))))

    def _items(self, number: int) -> Sequence[M]:
        items: Sequence[M] = getattr(self._messages[self._indices[number]], self._field)
        return items
