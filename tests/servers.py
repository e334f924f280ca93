"""A pytest plugin: the real backing servers, each started once, when a test first asks for it."""

from collections.abc import Iterator
from typing import ClassVar

import platformdirs
import pytest

from deploy.servers import S3, OpenSearch, Postgres, Redis, Triton


class _UnsyncedPostgres(Postgres):
    """No test cuts the power, so no commit needs to wait for the disk."""

    def command(self) -> list[str]:
        return [*super().command(), "--fsync=off"]


class _S3WithLimitedKeys(S3):
    limited_keys: ClassVar = {
        "no-list": ["Read", "Write"],
        "no-write": ["Read", "List"],
        "no-read": ["Write", "List"],
    }


@pytest.fixture(scope="session")
def postgres(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Postgres]:
    with _UnsyncedPostgres(tmp_path_factory.mktemp("postgres")) as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Redis]:
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def opensearch(tmp_path_factory: pytest.TempPathFactory) -> Iterator[OpenSearch]:
    with OpenSearch(tmp_path_factory.mktemp("opensearch")) as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory: pytest.TempPathFactory) -> Iterator[S3]:
    with _S3WithLimitedKeys(tmp_path_factory.mktemp("s3")) as server:
        yield server


@pytest.fixture(scope="session")
def triton(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Triton]:
    if not Triton.available():
        pytest.skip("processor: Triton is built only for Linux on x86-64")
    # Imported here, so that runs without Triton do not load ONNX Runtime.
    from snowsift.embedding.repository import build_repository
    from snowsift.embedding.source import DEFAULT_MODEL

    folder = tmp_path_factory.mktemp("triton")
    build_repository(DEFAULT_MODEL, platformdirs.user_cache_path("snowsift"), folder / "repository")
    with Triton(folder, folder / "repository") as server:
        yield server
