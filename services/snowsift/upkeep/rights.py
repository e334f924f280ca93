"""These checks try each operation that the services need of a store, on things of their own."""

import secrets
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path
from urllib.parse import unquote, urlsplit

import sqlalchemy as sa

from snowsift.errors import FailedPrecondition, NotFound, SnowsiftError
from snowsift.runtime.jobs.ledger import new_id
from snowsift.runtime.storage.blobs import Blobs
from snowsift.runtime.storage.database import Database, Table
from snowsift.search.index import Index

_SECONDS = 5
_PROBE = b"probe"
_LACKING = sa.text("""
    SELECT need, array_agg(relname::text ORDER BY relname) FROM pg_class, unnest(
        CASE relkind WHEN 'r' THEN ARRAY['SELECT', 'INSERT', 'UPDATE', 'DELETE'] ELSE ARRAY['USAGE'] END
    ) AS need
    WHERE pg_table_is_visible(oid) AND CASE
        WHEN relkind = 'r' AND relname = ANY(:tables) THEN NOT has_table_privilege(oid, need)
        WHEN relkind = 'S' AND relname = ANY(:counters) THEN NOT has_sequence_privilege(oid, need)
    END GROUP BY need ORDER BY need
""")
_MAY_UPGRADE = sa.text("""
    SELECT coalesce(has_schema_privilege(current_schema(), 'CREATE'), false) AND NOT EXISTS (
        SELECT FROM pg_class
        WHERE pg_table_is_visible(oid) AND relname = ANY(:tables) AND NOT pg_has_role(relowner, 'USAGE')
    )
""")


def try_postgres(database: Database, *, is_current: bool) -> str:
    """Returns a remark if the user may do all that the services do, but may not upgrade the tables."""
    tables = Table.metadata.tables
    counters = [f"{name}_{column.name}_seq" for name, table in tables.items() for column in table.primary_key]
    with database.exclusive("doctor"), database.write() as session:
        # Only a primary can give a transaction an id.
        session.execute(sa.select(sa.func.txid_current()))
        encoding = session.scalar(sa.select(sa.func.current_setting("server_encoding")))
        lacking = session.execute(_LACKING, {"tables": list(tables), "counters": counters}).all()
        may_upgrade = session.scalar(_MAY_UPGRADE, {"tables": list(tables)})
    faults = [f"Its user lacks {need} on {_some(names)}." for need, names in lacking]
    if encoding != "UTF8":
        faults.append(f"Its encoding is {encoding}, and must be UTF8.")
    remark = (
        "" if may_upgrade else "To upgrade it, a user must own its tables, and have CREATE on their schema."
    )
    if faults or (remark and not is_current):
        raise FailedPrecondition(" ".join([*faults, remark]).strip())
    return remark


def try_blobs(blobs: Blobs) -> str:
    folder = f"_doctor/{new_id()}"
    key = f"{folder}/probe"

    def write_and_read() -> None:
        blobs.put(key, _PROBE)
        if (blobs.get(key), blobs.size(key), blobs.keys(folder)) != (_PROBE, len(_PROBE), [key]):
            raise FailedPrecondition("A file that was just written is not read or listed as it was written.")

    try:
        _each([write_and_read, *_reads(blobs), lambda: blobs.delete([key])])
    finally:
        with suppress(SnowsiftError):
            blobs.delete_folder(folder)
    return "A file was written, read, listed and deleted, and a missing one was reported as such."


def try_inbox(url: str, outbox: str) -> str:
    parts = urlsplit(url)
    if parts.scheme == "file" and not Path(folder := unquote(parts.path)).is_dir():
        raise FailedPrecondition(f"There is no folder {folder}.")
    inbox, keys = Blobs(url, shared=True), list[str]()

    def open_first() -> None:
        keys.extend(key for key, _ in islice(inbox.files(""), 1))
        # Its sender may remove it at any time.
        with suppress(NotFound):
            for key in keys:
                inbox.stream(key)

    _each([*_reads(inbox), open_first, lambda: try_blobs(Blobs(outbox, shared=True))])
    found = "A file in the inbox can be read" if keys else "The inbox can be listed, and has no file to try"
    return f"{found}. The outbox can be written."


def try_search_server(index: Index) -> str:
    key = secrets.token_hex(16)

    def use() -> None:
        index.rebuild(key, [{"0": "First probe."}])
        # The second replaces the first, which takes further rights.
        index.rebuild(key, [{"0": "First probe."}])
        index.apply(key, {"1": "Second probe."}, ["0"])
        if index.match(key, "probe", offset=0, limit=1).total != 1 or not index.heaviest(
            key, {"probe": 1}, limit=1
        ):
            raise FailedPrecondition("A sentence that was just indexed is not found.")

    with closing(index):
        _each([use, lambda: index.drop(key)])
    return "An index was made, changed, searched, replaced and dropped."


def try_broker(url: str) -> str:
    import kombu
    import redis

    from snowsift.runtime.jobs import broker, redis_urls

    name, policy = broker.queue_name(f"doctor.{new_id()}"), None
    # With this visibility timeout, no worker's message is taken for lost.
    options = {"socket_connect_timeout": _SECONDS, "socket_timeout": _SECONDS, "visibility_timeout": 10**9}
    connection = broker.connection(url, **options)
    try:
        channel = connection.default_channel
        queue = kombu.Queue(name, kombu.Exchange(name), name, channel=channel)
        try:
            kombu.Producer(channel).publish(
                "probe", exchange=queue.exchange, routing_key=name, declare=[queue]
            )
            with kombu.Consumer(channel, [queue], on_message=lambda message: message.ack()):
                connection.drain_events(timeout=_SECONDS)
            channel.qos.restore_visible()
        finally:
            with suppress(Exception):
                queue.delete()
        with suppress(redis.ResponseError):
            policy = channel.client.config_get("maxmemory-policy").get("maxmemory-policy")
    except Exception as error:
        raise FailedPrecondition(f"It {redis_urls.cause(error)}.") from None
    finally:
        with suppress(Exception):
            connection.close()
    if policy not in (None, "noeviction"):
        raise FailedPrecondition(f"Its maxmemory-policy is {policy}, which drops messages. Set noeviction.")
    eviction = "It evicts nothing" if policy else "It hides its maxmemory-policy, which should be noeviction"
    return f"A message was sent, taken and acknowledged. {eviction}."


def _reads(blobs: Blobs) -> list[Callable[[], object]]:
    return [lambda: blobs.keys("_doctor"), lambda: blobs.find(f"_doctor/{new_id()}")]


def _each(tries: Iterable[Callable[[], object]]) -> None:
    """Makes every try, so that one error names all that is missing."""
    faults = []
    for attempt in tries:
        try:
            attempt()
        except SnowsiftError as error:
            faults.append(error.message)
    if faults:
        raise FailedPrecondition(" ".join(dict.fromkeys(faults)))


def _some(names: list[str]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
