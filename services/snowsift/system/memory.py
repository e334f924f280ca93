"""Keeps a process's memory bounded however many large documents arrive at once.

Between two steps a large document waits on disk, in a `spool.Spool`. The steps that need it whole in memory
run one at a time. They are mostly Python, so running them side by side would be no quicker.
"""

import ctypes
import gc
import threading
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

LARGE_BYTES = 256 * 1024
"""Text of this size can take some tens of megabytes to work on, if its lines are very short."""

BYTES_PER_SENTENCE = 16
"""A sentence's features take about as much memory as this much text can."""

_TRIM_BYTES = 16 * LARGE_BYTES
_large_document = threading.RLock()


@contextmanager
def exclusive(size: int) -> Iterator[None]:
    """Waits until no other thread works on a large document, unless this one is small.

    `size` is the bytes of its text, or the pixels of a large image.
    The block must not wait for a caller, or for a service that may enter such a block itself. It must not
    be entered within a write transaction.
    """
    if size <= LARGE_BYTES:
        yield
        return
    with _large_document:
        try:
            yield
        except Exception as error:
            # A traceback would keep the document in memory for as long as the error is kept.
            traceback.clear_frames(error.__traceback__)
            raise
        finally:
            if size > _TRIM_BYTES:
                _trim()


def _trim() -> None:
    """Returns freed memory to the system, which glibc would keep for this thread alone."""
    gc.collect()
    if trim := getattr(ctypes.pythonapi, "malloc_trim", None):
        trim(0)
