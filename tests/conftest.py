import gc
import os

import pytest

pytest_plugins = ["tests.servers"]

# A developer's own settings must not point the tests at a real store.
for variable in list(os.environ):
    if variable.startswith("SNOWSIFT_") and not variable.startswith(("SNOWSIFT_TEST_", "SNOWSIFT_CACHE")):
        del os.environ[variable]

# No test may use a developer's AWS account, or ask a cloud's metadata service for keys.
for variable in [name for name in os.environ if name.startswith("AWS_")]:
    del os.environ[variable]
os.environ.update(
    AWS_EC2_METADATA_DISABLED="true", AWS_CONFIG_FILE=os.devnull, AWS_SHARED_CREDENTIALS_FILE=os.devnull
)

# The test processes share the cores, and a library's spare threads would only spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")

ALLOWED_SKIPS = ("GPU", "Elasticsearch", "ELASTICSEARCH", "processor:")
# OpenSearch and Triton are slow to start, so one process runs every test that may ask for them.
WITH_SERVERS = {
    "cluster",
    "kubernetes",
    "search",
    "test_backing_servers",
    "test_backups",
    "test_encoder_contract",
    "test_triton",
}
LONGEST_GROUPS = {"servers", "web", "cli", "postgres"}
# A test is slow if it is in one of these folders or files, or asks for one of these fixtures.
SLOW = {
    "releases",
    "upkeep",
    "test_cli",
    "test_state_machine",
    "test_simulation_parity",
    "browser",
    "snowsift",
}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Marks the slow tests, and has those that share servers and stores run in one process."""
    for item in items:
        store = getattr(item, "callspec", None) and item.callspec.params.get("settings")
        folder = item.path.parent.name
        group = {"postgres": store, "sqlite": item.path.stem}.get(store, folder)
        group = "servers" if WITH_SERVERS & {folder, item.path.stem} else group
        item.add_marker(pytest.mark.xdist_group(group))
        if SLOW & {folder, item.path.stem, *getattr(item, "fixturenames", ())}:
            item.add_marker(pytest.mark.slow)
    # The longest groups start first, or one process would still be at work when the others have ended.
    items.sort(key=lambda item: item.get_closest_marker("xdist_group").args[0] not in LONGEST_GROUPS)


def pytest_collection_finish():
    """Spares the garbage collector the modules and the tests, which it would walk again and again."""
    gc.freeze()
    gc.set_threshold(5000)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _refusing_skips((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _refusing_skips((yield))


def _refusing_skips(report):
    if report.skipped and not any(cause in str(report.longrepr) for cause in ALLOWED_SKIPS):
        report.outcome = "failed"
        report.longrepr = (
            f"Only a GPU, an Elasticsearch server or the processor excuses a skip: {report.longrepr}"
        )
    return report


@pytest.fixture(scope="session", autouse=True)
def _no_real_home(tmp_path_factory):
    os.environ["SNOWSIFT_HOME"] = str(tmp_path_factory.mktemp("unused-home"))
