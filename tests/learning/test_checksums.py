"""A derived file in which a byte has changed is never used."""

from types import SimpleNamespace

import numpy as np
import pytest

from snowsift import errors
from snowsift.corpus_access import shards
from snowsift.embedding.encoder import EncoderInfo, TextVectors
from snowsift.learning.features.featurization import Features, binary
from snowsift.learning.learners.base import TrainingSet
from snowsift.learning.selection.vocabulary import Vocabulary
from snowsift.learning.training import pack_examples, unpack_examples
from snowsift.simulation.vector_cache import cached_vectors
from snowsift.text.identity import sentence_id
from tests.learning.synthetic import features_of, shard_of


def flipped(data, at):
    return data[:at] + bytes([data[at] ^ 0x10]) + data[at + 1 :]


def test_any_changed_byte_of_a_shard_is_found():
    shard = shard_of(features_of(["One.", "Two words."]))
    assert not shards.is_damaged(shard)
    for damaged in [b"", shard[:-1], shard + b"\0", *(flipped(shard, at) for at in range(len(shard)))]:
        assert shards.is_damaged(damaged)


def test_a_shard_from_before_checksums_is_outdated_and_not_damaged():
    old = b"2" + shard_of(features_of(["One."]))[1:-4]
    assert not shards.is_damaged(old)
    with pytest.raises(errors.FailedPrecondition, match="must be rebuilt"):
        Features.from_bytes(old)


def test_any_changed_byte_of_a_vocabulary_is_found():
    data = Vocabulary(["fall", "chart"], np.ones((2, 4), np.float16), np.ones((3, 4), np.float16)).to_bytes()
    assert Vocabulary.from_bytes(data).terms == ["fall", "chart"]
    for at in range(len(data)):
        with pytest.raises(ValueError, match="checksum"):
            Vocabulary.from_bytes(flipped(data, at))


def test_any_changed_byte_of_a_training_set_is_found():
    ids = binary([sentence_id("One."), sentence_id("Two.")])
    data = pack_examples("default", TrainingSet(ids, np.array([0, 1], np.uint8), {"x": np.ones(3)}, 0.1, 0))
    assert [role for _, role in unpack_examples(data).examples()] == ["positive", "negative"]
    for at in range(len(data)):
        with pytest.raises(errors.FailedPrecondition, match="Train again"):
            unpack_examples(flipped(data, at))


def test_a_damaged_piece_of_the_vector_cache_is_encoded_again(tmp_path):
    encoded = []

    def encode(texts):
        encoded.extend(texts)
        return TextVectors(np.array([[len(text), 1, 2, 3] for text in texts], np.float32), ())

    encoder = SimpleNamespace(encode=encode, info=EncoderInfo("small", "encoder", 4, 128, "mean"))

    def vectors():
        texts = {sentence_id(text): text for text in ("One.", "Three.")}
        return cached_vectors(texts, encoder, tmp_path, lambda *_: None).tolist()

    first = vectors()
    (piece,) = tmp_path.rglob("*.vectors")
    piece.write_bytes(flipped(piece.read_bytes(), piece.stat().st_size - 40))
    assert vectors() == vectors() == first
    assert encoded == ["One.", "Three."] * 2
