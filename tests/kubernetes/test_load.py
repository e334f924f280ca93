"""Predict under load, from a caller that repeats nothing. No test here sets a limit on a call's time."""

import itertools
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from snowsift.runtime.rpc import tls
from snowsift.v1.inference_pb2 import PredictRequest
from snowsift.v1.inference_pb2_grpc import InferenceServiceStub
from tests.kubernetes.site import metric
from tests.support import eventually

pytestmark = pytest.mark.slow


@pytest.fixture
def predict(release, concept):
    """Starts a call with sentences that no cache has seen."""
    numbers, token = itertools.count(), [("authorization", f"Bearer {release.token}")]
    options = [("grpc.enable_retries", 0), ("grpc.enable_http_proxy", 0)]
    with grpc.secure_channel(release.address, tls.public_trust(release.ca).credentials, options) as channel:
        method = InferenceServiceStub(channel).Predict

        def start(sentences):
            texts = [f"Visit {next(numbers)} was not documented in the chart." for _ in range(sentences)]
            return method.future(PredictRequest(name=concept, texts=texts), timeout=300, metadata=token)

        yield start


def keep_calling(call, until, callers=8):
    def work(_):
        return Counter(call().code().name for _ in iter(until, True))

    with ThreadPoolExecutor(callers) as pool:
        return sum(pool.map(work, range(callers)), Counter())


def test_sigterm_to_one_of_two_inference_replicas_fails_no_request(release, predict):
    leaving, staying = release.pods["inference"], release.pods["inference-2"]
    done = threading.Event()

    def serves_more(pod):
        before = metric(pod, "snowsift_calls_total", method="Predict")
        eventually(lambda: metric(pod, "snowsift_calls_total", method="Predict") > before + 20)

    with ThreadPoolExecutor(1) as background:
        outcomes = background.submit(keep_calling, lambda: predict(2), done.is_set)
        try:
            serves_more(leaving)
            leaving.process.send_signal(signal.SIGTERM)
            eventually(lambda: not leaving.running)
            serves_more(staying)
            leaving.start()
            serves_more(leaving)
        finally:
            done.set()
    assert set(outcomes.result()) == {"OK"}


def test_at_five_times_its_load_it_refuses_the_excess_and_its_memory_stays_flat(release, predict):
    end = time.monotonic() + 4
    rate = 5 * keep_calling(lambda: predict(16), lambda: time.monotonic() > end)["OK"] / 4
    pods = [release.pods[name] for name in ("entry", "inference", "inference-2", "embedding")]
    calls, memory, start = [], [], time.monotonic()
    # The first round fills every queue and thread pool.
    for total in (500, 1000, 1500):
        while len(calls) < total:
            time.sleep(max(0, start + len(calls) / rate - time.monotonic()))
            calls.append(predict(16))
        memory.append([pod.process.memory_info().rss for pod in pods])
    outcomes = Counter(call.code().name for call in calls)
    print(f"{rate:.0f} calls a second: {dict(outcomes)}, MB: {[[b >> 20 for b in each] for each in memory]}")
    assert set(outcomes) == {"OK", "RESOURCE_EXHAUSTED"} and outcomes["RESOURCE_EXHAUSTED"] > len(calls) / 3
    assert all(last < 1.1 * first for first, last in zip(memory[0], memory[-1], strict=True)), memory
    assert predict(1).code() == grpc.StatusCode.OK
