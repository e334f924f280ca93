"""Both official clients against a server that is busy, refuses, is down or is frozen."""

import base64
import logging
import socket
import traceback

import pytest

from snowsift.errors import FailedPrecondition, Internal, InvalidArgument, Unavailable
from snowsift.search import server
from snowsift.search.backends import open_index
from tests.search.elasticsearch_stand_in import SHARDS, StandIn, error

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
