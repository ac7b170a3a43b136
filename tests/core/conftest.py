"""The bundles and the ledger that these tests start from."""

import functools

import pytest

from core.support import make_bundle, studio, unzipped


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return functools.cache(functools.partial(make_bundle, tmp_path_factory.mktemp("bundles")))


@pytest.fixture
def files_of(bundle):
    return lambda kind: unzipped(bundle(kind).read_bytes())


@pytest.fixture
def ledger_file(workspace):
    """A ledger in which two tasks were opened, one after the other."""
    studio("curves", "--open", "linear-near")
    studio("curves", "--open", "curved-mild")
    return workspace / "ledger.jsonl"
