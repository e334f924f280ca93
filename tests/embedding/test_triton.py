import json
import socket
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from urllib.request import ProxyHandler, build_opener

import numpy as np
import platformdirs
import pytest

from snowsift.embedding import network
from snowsift.embedding import triton as client
from snowsift.embedding.repository import build_repository
from snowsift.embedding.source import DEFAULT_MODEL
from snowsift.embedding.triton import TritonEncoder
from snowsift.errors import FailedPrecondition, InvalidArgument, Unavailable


def remote(url):
    return TritonEncoder(url)


def test_a_server_that_is_down_is_unavailable():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable):
            remote(f"127.0.0.1:{closed.getsockname()[1]}").encode(["a"])


def test_a_url_with_a_scheme_is_refused():
    with pytest.raises(InvalidArgument, match="HOST:PORT"):
        remote("http://127.0.0.1:8000")


def test_a_folder_of_someone_elses_is_left_alone(tmp_path):
    (tmp_path / "encoder").mkdir()
    with pytest.raises(FailedPrecondition, match="not written by Snowsift"):
        build_repository(DEFAULT_MODEL, platformdirs.user_cache_path("snowsift"), tmp_path)


@pytest.mark.slow
def test_requests_that_arrive_together_are_merged(triton):
    def requests_and_runs():
        url = f"http://127.0.0.1:{triton.port('http')}/v2/models/encoder/stats"
        with build_opener(ProxyHandler({})).open(url) as reply:
            (stats,) = json.load(reply)["model_stats"]
        return np.array([stats["inference_stats"]["success"]["count"], stats["execution_count"]])

    encoder, before = remote(triton.url), requests_and_runs()
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(encoder.encode, [["dose " * 50]] * 32))
    requests, runs = requests_and_runs() - before
    assert runs < requests


@pytest.mark.slow
def test_a_frozen_server_is_unavailable_and_then_serves_again(triton, monkeypatch):
    encoder = remote(triton.url)
    before = encoder.encode(["a fall"]).vectors
    triton.process.suspend()
    try:
        with monkeypatch.context() as patch, pytest.raises(Unavailable):
            patch.setattr(client, "_PROBE_SECONDS", 0.2)
            patch.setattr(client, "_PROBE_EVERY_SECONDS", 0.1)
            encoder.encode(["a fall"])
    finally:
        triton.process.resume()
    np.testing.assert_array_equal(encoder.encode(["a fall"]).vectors, before)


@pytest.mark.slow
def test_vectors_of_another_encoder_are_never_passed_off_as_the_known_one(triton, default_encoder):
    encoder = remote(triton.url)
    encoder._served = replace(encoder._describe(), info=replace(encoder.info, fingerprint="earlier"))
    with pytest.raises(Unavailable, match="another encoder"):
        encoder.encode(["a fall"])
    assert encoder.info == default_encoder.info


@pytest.mark.slow
def test_the_gpus_graph_and_padding_give_the_same_vectors_on_the_cpu(
    triton, exact_encoder, texts, monkeypatch
):
    monkeypatch.setattr(
        network, "_gpu_session", lambda folder, _: network._session(folder / network.HALF_MODEL_FILE, [])
    )
    half = network.Network(triton.repository / "encoder" / "1", threads=1, gpu=0)
    vectors, _ = half.encode(texts[:6])
    assert (vectors * exact_encoder.encode(texts[:6]).vectors).sum(axis=1).min() > 0.9999


@pytest.mark.slow
def test_the_static_vectors_come_from_the_server(triton, default_encoder):
    assert remote(triton.url).static_file() == default_encoder.static_file()
