"""What the encoder must do, in this process and on Triton."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from snowsift.embedding.encoder import EncoderInfo
from snowsift.embedding.triton import TritonEncoder


@pytest.fixture(scope="module", params=["onnxruntime", pytest.param("triton", marks=pytest.mark.slow)])
def encoder(request, default_encoder, tmp_path_factory):
    opened = default_encoder
    if request.param == "triton":
        url = request.getfixturevalue("triton").url
        opened = TritonEncoder(url)
    assert opened.backend == request.param
    return opened


def test_the_identity_that_stored_models_record(encoder):
    assert encoder.info == EncoderInfo(
        "all-MiniLM-L6-v2", "e264b3bf6da0272fa7928b08537cad16", 384, 256, "mean"
    )


@pytest.mark.slow
def test_in_full_precision_vectors_are_those_of_sentence_transformers(exact_encoder, texts, reference):
    vectors = exact_encoder.encode(texts).vectors
    np.testing.assert_allclose(np.delete(vectors, 2, 0), np.delete(reference, 2, 0), atol=2e-6)


def test_by_default_vectors_come_from_the_8_bit_graph_and_stay_close(encoder, exact_encoder, texts):
    cosines = (encoder.encode(texts).vectors * exact_encoder.encode(texts).vectors).sum(axis=1)
    assert 0.98 < cosines.mean() < 0.9999
    assert cosines.min() > 0.94


def test_vectors_have_unit_length_and_cuts_are_reported(encoder, texts):
    encoded = encoder.encode([*texts[:5], "dose " * 254 * 16, "dose " * (254 * 16 + 1)])
    assert encoded.vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(encoded.vectors, axis=1), 1, atol=1e-6)
    assert encoded.truncated == (6,)


def test_the_end_of_a_sentence_past_the_length_limit_counts(encoder):
    start, ends = "item, " * 130, ["a sponge was left in the wound " * 8, "the invoice is due in March " * 8]
    vectors = encoder.encode([start + end for end in ends]).vectors
    similarities = vectors @ encoder.encode(["retained surgical sponge", "payment deadline"]).vectors.T
    assert similarities[0, 0] > similarities[1, 0] + 0.05
    assert similarities[1, 1] > similarities[0, 1] + 0.05


def test_a_vector_is_the_same_to_the_bit_alone_or_among_other_callers(encoder, texts):
    together = encoder.encode(texts).vectors
    with ThreadPoolExecutor(8) as pool:
        alone = list(pool.map(lambda text: encoder.encode([text]).vectors[0], texts))
    np.testing.assert_array_equal(alone, together)


def test_more_texts_than_a_batch_holds_keep_their_order(encoder):
    few = ["rash", "a fall", "no"]
    np.testing.assert_array_equal(
        encoder.encode(few * 100).vectors, np.tile(encoder.encode(few).vectors, (100, 1))
    )


def test_no_texts(encoder):
    encoded = encoder.encode([])
    assert (encoded.vectors.shape, encoded.truncated) == ((0, 384), ())
