import numpy as np
import platformdirs
import pytest

from snowsift.embedding.cache import prepared
from snowsift.embedding.local import LocalEncoder
from snowsift.embedding.source import DEFAULT_MODEL


@pytest.fixture(scope="session")
def default_encoder():
    return LocalEncoder(DEFAULT_MODEL, platformdirs.user_cache_path("snowsift"), threads=2)


@pytest.fixture(scope="session")
def exact_encoder():
    return LocalEncoder(DEFAULT_MODEL, platformdirs.user_cache_path("snowsift"), threads=2, exact=True)


@pytest.fixture(scope="session")
def default_files():
    return prepared(DEFAULT_MODEL, platformdirs.user_cache_path("snowsift")).folder


@pytest.fixture(scope="session")
def texts():
    """Only the third is longer than 256 tokens. The fourth has exactly that many."""
    return [
        "The chart holds no note of the visit.",
        "",
        "The dose was given late. " * 60,
        "dose " * 254,
        "  Ménière\u2019s disease, 无记录 \U0001f600\x00",
        *(f"Visit {n} was {'very ' * (n % 4)}short." for n in range(30)),
    ]


@pytest.fixture(scope="session")
def original_folder():
    """The default model as its authors publish it, without an ONNX file."""
    from huggingface_hub import snapshot_download

    return snapshot_download(
        "sentence-transformers/all-MiniLM-L6-v2",
        revision="1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        allow_patterns=["*.json", "vocab.txt", "model.safetensors"],
    )


@pytest.fixture(scope="session")
def reference_of():
    """Gives sentence-transformers' own vectors for a folder."""
    from sentence_transformers import SentenceTransformer

    def encode(folder, texts):
        model = SentenceTransformer(str(folder), device="cpu")
        return np.asarray(model.encode(texts, batch_size=4, normalize_embeddings=True))

    return encode


@pytest.fixture(scope="session")
def reference(reference_of, original_folder, texts):
    return reference_of(original_folder, texts)
