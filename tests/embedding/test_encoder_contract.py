"""What the encoder must do, in this process and on Triton."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from snowsift.embedding.encoder import EncoderInfo, open_encoder


@pytest.fixture(scope="module", params=["onnxruntime", pytest.param("triton", marks=pytest.mark.slow)])
def encoder(request, default_encoder, tmp_path_factory):
    opened = default_encoder
    if request.param == "triton":
        url = request.getfixturevalue("triton").url
        opened = open_encoder("./no-local-model", tmp_path_factory.mktemp("cache"), threads=1, triton_url=url)
    assert opened.backend == request.param
    return opened


def test_the_identity_that_stored_models_record(encoder):
    assert encoder.info == EncoderInfo(
        "all-MiniLM-L6-v2", "e264b3bf6da0272fa7928b08537cad16", 384, 256, "mean"
    )


@pytest.mark.slow
def test_vectors_are_those_of_sentence_transformers(encoder, texts, reference):
    np.testing.assert_allclose(encoder.encode(texts).vectors, reference, atol=2e-6)


def test_vectors_have_unit_length_and_cuts_are_reported(encoder, texts):
    encoded = encoder.encode(texts)
    assert encoded.vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(encoded.vectors, axis=1), 1, atol=1e-6)
    assert encoded.truncated == (2,)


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
