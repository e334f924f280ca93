"""Both official clients against a server that is busy, refuses, is down or is frozen."""

import base64
import logging
import re
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from snowsift.client import Client, _connection
from snowsift.corpus import delays
from snowsift.dependencies import Dependencies
from snowsift.embedded import Embedded
from snowsift.errors import FailedPrecondition, Internal, InvalidArgument, Unavailable
from snowsift.runtime.settings import Settings
from snowsift.search import server
from snowsift.search.backends import open_index
from snowsift.search.clients import connect
from snowsift.upkeep import contents, rights
from snowsift.v1.corpus_pb2 import ImportDocumentResponse
from tests.search.elasticsearch_stand_in import SHARDS, StandIn, error
from tests.support import eventually, index_key, put, start_put

BUSY = (429, "es_rejected_execution_exception")
TEXTS = {"a": "Quimby fell.", "b": "Quimby fell again.", "c": "Quimby fell once more."}


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(server, "_PAUSES", (0, 0))
    with StandIn() as running:
        yield running


@pytest.fixture(params=["elasticsearch", "opensearch"])
def product(request):
    return request.param


@pytest.fixture
def index(stand_in, product):
    opened = open_index(stand_in.url.replace("elasticsearch", product))
    opened.rebuild("ab", [])
    return opened


def total(index):
    return index.match("ab", "fell", offset=0, limit=10).total


def test_only_the_items_refused_with_429_are_sent_again(index, stand_in):
    stand_in.item_faults["b"] = [BUSY, BUSY]
    index.apply("ab", TEXTS, [])
    assert stand_in.bulks == [["a", "b", "c"], ["b"], ["b"]]
    assert total(index) == 3


def test_a_whole_request_refused_with_429_is_sent_again(index, stand_in):
    stand_in.replies["_bulk"] = [error(*BUSY, "rejected execution")]
    index.apply("ab", TEXTS, [])
    assert total(index) == 3


def test_a_server_that_stays_busy_is_unavailable(index, stand_in):
    stand_in.item_faults["b"] = [BUSY] * 3
    with pytest.raises(Unavailable, match="429"):
        index.apply("ab", TEXTS, [])


@pytest.mark.parametrize("whole_request", [False, True])
def test_a_refusal_names_its_kind_and_leaks_no_text(index, stand_in, caplog, whole_request):
    caplog.set_level(logging.DEBUG)
    if whole_request:
        stand_in.replies["_bulk"] = [error(400, "document_parsing_exception", TEXTS["b"])]
    else:
        stand_in.item_faults["b"] = [(400, "document_parsing_exception")]
    with pytest.raises(Internal, match="400 document_parsing_exception") as refusal:
        index.rebuild("ab", [TEXTS])
    assert refusal.value.__context__ is None
    assert "quimby" not in ("".join(traceback.format_exception(refusal.value)) + caplog.text).lower()
    assert total(index) == 0
    assert len(stand_in.indexes) == 1


def test_a_search_of_part_of_an_index_is_not_an_answer(index, stand_in):
    stand_in.replies["_search"] = [(200, {"timed_out": False, "_shards": {**SHARDS, "failed": 1}})]
    with pytest.raises(Unavailable):
        total(index)


def test_credentials_are_sent_and_never_shown(stand_in, product):
    stand_in.authorization = "Basic " + base64.b64encode(b"ops:p@ss/word").decode()
    place = f"127.0.0.1:{stand_in.server_port}"
    assert not open_index(f"{product}+http://ops:p%40ss%2Fword@{place}").is_current("ab")
    with pytest.raises(FailedPrecondition, match="password") as refusal:
        open_index(f"{product}+http://ops:hunter2@{place}").is_current("ab")
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("frozen", [False, True])
def test_a_server_that_is_down_or_frozen_is_unavailable(product, frozen):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if frozen:
            port.listen()
        index = open_index(f"{product}+http://127.0.0.1:{port.getsockname()[1]}?timeout=0.05")
        for call in (
            lambda: index.is_current("ab"),
            lambda: index.rebuild("ab", []),
            lambda: index.apply("ab", TEXTS, []),
            lambda: index.drop("ab"),
            lambda: total(index),
        ):
            with pytest.raises(Unavailable):
                call()


@pytest.mark.parametrize(
    "url",
    [
        "http://ops:hunter2@127.0.0.1",
        "sqlite://",
        "opensearch+http://",
        "opensearch+http://ops:hunter2/x@127.0.0.1",
        "opensearch+http://127.0.0.1?verify=no",
    ],
)
def test_a_bad_url_is_refused_without_its_password(url):
    with pytest.raises(InvalidArgument) as refusal:
        open_index(url)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
def test_the_elasticsearch_client_on_opensearch_says_what_to_change(opensearch):
    index = open_index(opensearch.url.replace("opensearch+", "elasticsearch+") + "?timeout=60")
    with pytest.raises(FailedPrecondition, match=r"opensearch\+"):
        index.rebuild("ab", [])


@pytest.mark.slow
def test_a_rebuild_that_is_overtaken_does_not_go_live(opensearch):
    index = open_index(opensearch.url + "?timeout=60")

    def overtaken():
        yield {"a": TEXTS["a"]}
        index.rebuild("ab", [TEXTS])
        yield {"b": TEXTS["b"]}

    with pytest.raises(Unavailable, match="another process"):
        index.rebuild("ab", overtaken())
    assert total(index) == 3
    index.drop("ab")


def test_a_request_that_one_node_does_not_answer_goes_to_the_next(stand_in, product):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"{stand_in.url.replace('elasticsearch', product)},127.0.0.1:{closed.getsockname()[1]}?shards=3"
        index = open_index(url)
        index.rebuild("ab", [TEXTS])
        assert [total(index) for _ in range(4)] == [3] * 4


@pytest.mark.parametrize("ending", ["a:1,", "a:1,b:x", "a:1?shards=0", "a:1?shards=x"])
def test_a_bad_list_of_nodes_or_number_of_shards_is_refused(ending):
    with pytest.raises(InvalidArgument, match="shards=NUMBER"):
        open_index(f"opensearch+http://{ending}")


@pytest.mark.parametrize("whole_request", [False, True])
def test_a_full_disk_is_named_and_not_taken_for_load(index, stand_in, whole_request):
    status, reply = error(
        429,
        "cluster_block_exception",
        "index [a] blocked by: [TOO_MANY_REQUESTS/12/disk usage exceeded flood-stage watermark, "
        "index has read-only-allow-delete block];",
    )
    items = {"errors": True, "items": [{"index": {"status": status, "error": reply["error"]}}] * len(TEXTS)}
    stand_in.replies["_bulk"] = [(status, reply) if whole_request else (200, items)]
    with pytest.raises(Unavailable, match="disk is nearly full"):
        index.apply("ab", TEXTS, [])


@pytest.mark.parametrize(
    "reason",
    [
        "action [indices:admin/aliases] is unauthorized for user [ops] with effective roles [reader]",
        "no permissions for [indices:admin/aliases] and User [name=ops, backend_roles=[]]",
    ],
)
def test_doctor_names_the_right_that_the_user_lacks(index, stand_in, reason):
    stand_in.replies["_aliases"] = [error(403, "security_exception", reason)]
    with pytest.raises(FailedPrecondition, match="needs the right indices:admin/aliases"):
        rights.try_search_server(index)
    assert len(stand_in.indexes) == 1


@pytest.mark.slow
def test_an_import_that_waits_for_a_full_disk_says_so_and_ends_once_there_is_room(
    opensearch, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(delays, "QUIET_SECONDS", 0)
    monkeypatch.setattr(_connection, "LASTING_SECONDS", 0)
    settings = Settings(home=tmp_path, search_url=opensearch.url + "?timeout=60")
    assert "searched, replaced and dropped" in rights.try_search_server(open_index(settings.search_url))

    def block(is_full):
        # The server sets this block itself at 95% of its disk.
        change = {"index.blocks.read_only_allow_delete": is_full}
        connect(opensearch.url).writer.indices.put_settings(index=f"snowsift-{key}-*", body=change)

    with closing(Embedded(settings)) as embedded, Client(embedded.locate) as client:
        put(client, client.create_corpus("claims"), "a.txt", TEXTS["a"])
        key = index_key(client, "corpora/claims")
        block(True)
        operation = start_put(client, "claims", "b.txt", TEXTS["b"])
        with ThreadPoolExecutor() as waiter:
            imported = waiter.submit(client.wait, operation, ImportDocumentResponse)
            try:
                eventually(
                    lambda: re.search("Still waiting. Waiting for search.*disk is nearly full", caplog.text)
                )
                _, (fault,) = contents.check_indexes(Dependencies.for_maintenance(settings))
            finally:
                block(None)
        assert "disk is nearly full" in fault.mend and imported.result().document.document_id == "b.txt"
    open_index(settings.search_url).drop(key)
