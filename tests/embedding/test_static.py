import numpy as np
import pytest

from snowsift.embedding.encoders import Encoders
from snowsift.embedding.static import StaticEncoder
from snowsift.errors import FailedPrecondition
from snowsift.runtime.settings import Settings

PROBES = ["The patient fell in the hall.", "She slipped on the floor.", "The invoice is due in 30 days."]


@pytest.fixture(scope="module")
def static(default_encoder):
    return StaticEncoder(default_encoder)


def test_the_arithmetic_that_stored_models_depend_on_stays(static):
    vectors = static.encode(PROBES).vectors
    assert static.info.fingerprint.endswith("-static1")
    np.testing.assert_allclose(
        [*vectors[0, :3], *(vectors[1:] @ vectors[0])], [-0.0096, 0.0258, 0.0018, 0.3298, 0.0493], atol=2e-3
    )


def test_a_vector_depends_on_no_other_text_and_on_the_end_of_a_long_one(static, texts):
    together = static.encode(texts).vectors
    np.testing.assert_array_equal(together, np.vstack([static.encode([text]).vectors for text in texts]))
    assert not together[1].any() and np.linalg.norm(together[0]) == pytest.approx(1)
    long, longer = static.encode(["the " * 5000, "the " * 5000 + "fracture " * 500]).vectors
    assert long @ longer < 0.9


def test_an_encoder_is_found_by_kind_or_by_fingerprint(default_encoder):
    encoders = Encoders(default_encoder, Settings())
    static = encoders.get("default")
    assert encoders.get("static") is encoders.get(static.info.fingerprint) is static
    assert encoders.get("") is encoders.get(default_encoder.info.fingerprint) is default_encoder
    assert Encoders(default_encoder, Settings(vectors="transformer")).get("default") is default_encoder
    with pytest.raises(FailedPrecondition, match="no such encoder"):
        encoders.get("0" * 16)
