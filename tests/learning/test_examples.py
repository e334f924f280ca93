"""The examples in the docstrings of the maths give what they say."""

import doctest
import importlib
from pathlib import Path

import pytest

import snowsift

ROOT = Path(snowsift.__file__).parent
MODULES = sorted(
    ".".join(("snowsift", *path.relative_to(ROOT).with_suffix("").parts))
    for folder in ("learning", "curation", "training/assessment", "gwas/traits")
    for path in (ROOT / folder).rglob("*.py")
    if ">>> " in path.read_text()
)


def test_the_examples_are_found():
    assert {"snowsift.learning.metrics", "snowsift.training.assessment.audit_statistics"} <= set(MODULES)


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_hold(name):
    results = doctest.testmod(importlib.import_module(name))
    assert results.attempted and not results.failed
