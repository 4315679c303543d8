import logging
import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and free of deadlines: the first example of a test may wait for numba to compile.
settings.register_profile(
    "foreshock",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("foreshock")


@pytest.fixture(scope="session")
def data_folder():
    """The public data sets that docs/data.md lists. They are not part of the repository."""
    folder = os.environ.get("FORESHOCK_TEST_DATA")
    if not folder:
        pytest.skip("set FORESHOCK_TEST_DATA to a folder of the data sets in docs/data.md")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def monitor_errors(engine_errors):
    """The engine survives a monitor's error, but a test does not, unless it clears this list."""
    yield engine_errors
    errors, engine_errors[:] = list(engine_errors), []
    if errors:
        raise errors[0]


@pytest.fixture(scope="session")
def engine_errors():
    errors, handler = [], logging.Handler(logging.ERROR)
    handler.emit = lambda record: errors.append(record.exc_info[1])
    logging.getLogger("foreshock.engine").addHandler(handler)
    return errors


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """Where the services are meant to be installed, a skipped service test is a failure."""
    report = yield
    required = os.environ.get("FORESHOCK_REQUIRE_SERVICES")
    if required and report.skipped and item.get_closest_marker("service"):
        report.outcome = "failed"
        report.longrepr = f"a service test was skipped: {report.longrepr}"
    return report
