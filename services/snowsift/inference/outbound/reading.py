"""This module reads a page of the feed, for a follower or a subscription."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

from snowsift.corpus_access import corpus_client
from snowsift.corpus_access.context import Runtime
from snowsift.errors import SnowsiftError
from snowsift.inference import cursors
from snowsift.inference.cases import filled_cells
from snowsift.inference.orm import FeedEntry
from snowsift.inference.scoring import Scoring
from snowsift.v1 import inference_pb2 as pb


class FeedReader:
    def __init__(self, runtime: Runtime, scoring: Scoring) -> None:
        self._runtime, self._database, self._scoring = runtime, runtime.database, scoring

    def page(self, corpus: str, cursor: int, etag: str, size: int) -> pb.ListFindingChangesResponse:
        """Returns the changes after a follower's cursor, unless the follower cannot go on from there."""
        # This fails with NOT_FOUND where there is no such corpus.
        corpus_client.log_position(self._runtime.peers, corpus)
        changes = self.changes(corpus, cursor, size)
        # The check comes last, since the feed may have been trimmed meanwhile.
        etag = cursors.checked_etag(self._database, corpus, cursor, etag)
        last = changes[-1] if changes else pb.FindingChange(cursor=cursor, etag=etag)
        return pb.ListFindingChangesResponse(changes=changes, cursor=last.cursor, etag=last.etag)

    def changes(self, corpus: str, cursor: int, size: int) -> list[pb.FindingChange]:
        trimmed_to = cursors.trimmed_to(self._database, corpus)
        add_rows = partial(filled_cells.add_to_changes, self._runtime, corpus)
        entries = self.entries(corpus, cursor, size)
        return cursors.messages(self._runtime, corpus, entries, add_rows, trimmed_to)

    def entries(self, corpus: str, cursor: int, size: int) -> Sequence[FeedEntry]:
        """Returns a page. One that is not full holds all that answers and corrections have changed."""
        read = partial(cursors.entries_after, self._database, corpus, cursor, size)
        if len(entries := read()) == size:
            return entries
        try:
            for _ in chain(
                self._scoring.publisher.catch_up(corpus), self._scoring.table.publish_rows(corpus)
            ):
                if len(entries := read()) == size:
                    return entries
        except SnowsiftError:
            # An empty page would say that nothing has changed, which is not known.
            if not entries:
                raise
        return read()
