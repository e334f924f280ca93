"""This module keeps a cluster's index on Elasticsearch or OpenSearch, behind an alias for each corpus."""

import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress

from snowsift.errors import FailedPrecondition, Internal, SnowsiftError, Unavailable
from snowsift.search import queries
from snowsift.search.clients import TOO_MANY_REQUESTS, Clients
from snowsift.search.index import (
    NOT_CURRENT,
    Match,
    Matches,
    not_current,
    page_size,
    required_runs,
    weighted_runs,
)
from snowsift.search.queries import Change, Json

# Seconds to wait before each further try, when the server says that it is too busy.
_PAUSES = (0.1, 0.3, 0.9, 2.7)


class ServerIndex:
    def __init__(self, clients: Clients) -> None:
        self._clients = clients
        self._call = clients.call
        self._reader = clients.reader
        self._writer = clients.writer

    def is_current(self, corpus: str) -> bool:
        return bool(self._call(self._reader.indices.exists_alias, name=queries.live_alias(corpus)))

    def is_outdated(self, corpus: str) -> bool:
        aliases = {alias for own in self._indexes(corpus).values() for alias in own}
        others = aliases - {queries.live_alias(corpus)}
        return any(alias.startswith(f"{queries.prefix(corpus)}v") for alias in others)

    def rebuild(self, corpus: str, batches: Iterable[Mapping[str, str]]) -> None:
        # What a crash left behind goes first. So does a rival's index, and that rebuild then fails whole.
        for name, aliases in self._indexes(corpus).items():
            if queries.building_alias(name) in aliases:
                self._retire(name)
        index = queries.prefix(corpus) + secrets.token_hex(8)
        alias = queries.building_alias(index)
        self._call(
            self._writer.indices.create,
            index=index,
            body=queries.new_index(index, self._clients.address.shards),
        )
        try:
            for batch in batches:
                self._write(alias, queries.bulks(batch))
            self._refresh(alias)
            others = self._indexes(corpus).keys() - {index}
            self._call(self._writer.indices.update_aliases, body=queries.switch(corpus, index, others))
        except BaseException as error:
            if isinstance(error, SnowsiftError) and error.reason == NOT_CURRENT:
                raise Unavailable(
                    "The corpus's search index was rebuilt or dropped by another process meanwhile.",
                    reason="REBUILD_OVERTAKEN",
                ) from None
            with suppress(SnowsiftError):
                self._retire(index)
            raise

    def apply(self, corpus: str, add: Mapping[str, str], remove: Iterable[str]) -> None:
        if not self.is_current(corpus):
            raise not_current()
        self._write(queries.live_alias(corpus), queries.bulks(add, remove))
        self._refresh(queries.live_alias(corpus))

    def purge(self, corpus: str) -> None:
        """Does nothing, since the server erases removed sentences when it next merges its segments."""

    def is_sound(self, corpus: str) -> bool:
        if not self.is_current(corpus):
            return False
        self.match(corpus, "probe", offset=0, limit=0)
        return True

    def match(self, corpus: str, phrase: str, *, offset: int, limit: int) -> Matches:
        reply = self._call(
            self._reader.search,
            index=queries.live_alias(corpus),
            body=queries.phrase(required_runs(phrase), offset, page_size(offset, limit)),
            search_type="dfs_query_then_fetch",
        )
        hits = _whole(reply)["hits"]
        return Matches(
            hits["total"]["value"],
            [Match(hit["_id"], hit["_source"]["text"], hit["_score"]) for hit in hits["hits"]],
        )

    def heaviest(self, corpus: str, terms: Mapping[str, float], *, limit: int) -> list[str]:
        request = queries.heaviest(weighted_runs(terms), page_size(0, limit))
        reply = self._call(self._reader.search, index=queries.live_alias(corpus), body=request)
        return [hit["fields"]["id"][0] for hit in _whole(reply)["hits"]["hits"]]

    def containing(self, corpus: str, word: str, *, limit: int) -> list[str]:
        request = queries.containing(word, limit)
        try:
            reply = self._call(self._reader.search, index=queries.live_alias(corpus), body=request)
        except Internal:
            # A server may be set to refuse wildcards, and the search itself must not fail for that.
            return []
        return [hit["_source"]["text"] for hit in _whole(reply)["hits"]["hits"]]

    def drop(self, corpus: str) -> None:
        for name in self._indexes(corpus):
            self._call(self._writer.indices.delete, index=name, ignore_unavailable=True)

    def close(self) -> None:
        self._clients.close()

    def _indexes(self, corpus: str) -> dict[str, Json]:
        """Returns the corpus's indexes, each with its aliases."""
        reply = self._call(self._reader.indices.get_alias, index=f"{queries.prefix(corpus)}*")
        return {name: details["aliases"] for name, details in reply.items()}

    def _retire(self, index: str) -> None:
        """Deletes an index unless it has gone live. Then its building alias is gone, and this fails."""
        with suppress(FailedPrecondition):
            self._call(self._reader.indices.delete_alias, index=index, name=queries.building_alias(index))
            self._call(self._writer.indices.delete, index=index)

    def _write(self, alias: str, bulks: Iterable[list[Change]]) -> None:
        for changes in bulks:
            for pause in (0, *_PAUSES):
                time.sleep(pause)
                changes = self._send(alias, changes)
                if not changes:
                    break
            else:
                raise self._clients.failure(429, None)

    def _send(self, alias: str, changes: list[Change]) -> list[Change]:
        """Returns the changes that the server was too busy for. Each item has a status of its own."""
        lines = [line for change in changes for line in change]
        try:
            reply = self._call(self._writer.bulk, index=alias, body=lines, require_alias=True)
        except Unavailable as error:
            if error.reason == TOO_MANY_REQUESTS:
                return changes
            raise
        refused = []
        for change, item in zip(changes, reply["items"], strict=True):
            (outcome,) = item.values()
            # Deleting what is not there answers 404 without an error, and that is as good as done.
            if "error" in outcome:
                failure = self._clients.failure(outcome["status"], outcome["error"])
                if failure.reason != TOO_MANY_REQUESTS:
                    raise failure
                refused.append(change)
        return refused

    def _refresh(self, alias: str) -> None:
        _whole(self._call(self._writer.indices.refresh, index=alias))


def _whole(reply: Json) -> Json:
    """Refuses a partial reply, since a server answers 200 even when only part of an index took part."""
    shards = reply["_shards"]
    if reply.get("timed_out") or shards["failed"] or not shards["successful"]:
        raise Unavailable("Part of the search index does not answer.", reason="SEARCH_UNAVAILABLE")
    return reply
