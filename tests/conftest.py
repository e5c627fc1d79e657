import os
import shutil
import signal
import subprocess

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings

from tests.support import NO_SHARED, ROOT, SHARED

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck)
settings.register_profile("long", settings.get_profile("seeded"), derandomize=False, max_examples=2000)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "seeded"))

# A shell has background jobs ignore SIGINT. The servers that we start would inherit that, but they inherit no handler.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def node_bin(tmp_path_factory):
    """The folder that holds a recent `node` and the commands of tests/package.json, installed on first need."""
    npm = shutil.which("npm")
    if npm is None:
        pytest.skip("needs Node.js and npm")
    folder = ROOT / "tests/node_modules/.bin"
    with FileLock(tmp_path_factory.getbasetemp().parent / "npm.lock"):
        if not (folder / "conformance").exists():
            subprocess.run([npm, "install", "--no-package-lock", "--no-audit"], cwd=ROOT / "tests", check=True)
    return folder


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "node_bin" in item.fixturenames:
            item.add_marker("installs")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    lacks_data = not SHARED.is_dir() and any(mark.kwargs["reason"] == NO_SHARED for mark in item.iter_markers("skipif"))
    if report.skipped and os.environ.get("CI") and not lacks_data:
        report.outcome, report.longrepr = "failed", f"CI skips nothing: {report.longrepr}"
    return report
