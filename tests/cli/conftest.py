import pytest

from tests.support import Command


@pytest.fixture
def snowsift(tmp_path):
    return Command(tmp_path / "home")
