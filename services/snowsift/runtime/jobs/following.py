"""Follows the corpus service's change log from a stored cursor."""

import logging
import threading
import time
from collections.abc import Callable, Sequence

from snowsift.errors import Unavailable
from snowsift.internal.v1.corpus_pb2 import Change, FollowChangesRequest, PassChangesRequest
from snowsift.runtime.rpc import statuses
from snowsift.runtime.rpc.peers import Peers

FOLLOWERS = ("search", "snowball", "training", "inference")
RETRY_SECONDS = 1.0
_log = logging.getLogger("snowsift")

Handler = Callable[[str, Sequence[Change]], None]
"""A Handler acts on a corpus's changes. It can get the same ones again, after a crash or beside a replica."""


def follow(name: str, handle: Handler, peers: Peers, stopping: threading.Event) -> None:
    """Runs until `stopping` is set. A corpus that fails waits its turn again, and holds up no other."""
    failed: dict[str, float] = {}
    problems: dict[str, str] = {}
    complaint = ""
    while not stopping.is_set():
        failed = {corpus: until for corpus, until in failed.items() if until > time.monotonic()}
        corpus = ""
        try:
            request = FollowChangesRequest(follower=name, except_corpora=failed, problems=problems)
            news, problems = peers.changes.FollowChanges(request), {}
            if corpus := news.corpus:
                handle(corpus, news.changes)
                position = news.changes[-1].position
                peers.changes.PassChanges(PassChangesRequest(parent=corpus, follower=name, position=position))
                complaint = ""
        except Exception as failure:
            error = statuses.expected(failure)
            if error.message != complaint and not stopping.is_set():
                level = logging.INFO if isinstance(error, Unavailable) and not corpus else logging.WARNING
                _log.log(level, "The %s service cannot follow changes, and keeps trying: %s", name, error)
            complaint = error.message
            if corpus:
                failed[corpus], problems = time.monotonic() + RETRY_SECONDS, {corpus: error.message}
            else:
                stopping.wait(RETRY_SECONDS)
