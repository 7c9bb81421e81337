import os
import signal

import pytest
from hypothesis import settings

from tests.support.environment import PiEnvironment
from tests.support.live import VERSIONS, get_live_pis

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")
collect_ignore = [] if os.name == "nt" else ["windows"]
MARKERS_BY_FIXTURE = {"live_pis": "live", "browser_page": "browser"}
NO_SKIPS = bool(os.environ.get("PI_BUNDLE_TEST_NO_SKIPS"))


def pytest_configure():
    # `nohup` and `&` ignore these, and so would each child that a test signals. A handler is not inherited.
    for number in (getattr(signal, name, None) for name in ("SIGINT", "SIGQUIT", "SIGHUP")):
        if number and signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        for fixture_name in MARKERS_BY_FIXTURE.keys() & item.fixturenames:
            item.add_marker(MARKERS_BY_FIXTURE[fixture_name])


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))


def _fail_if_skipped(report):
    """CI installs all that the tests need, so there a skip means that something went untested."""
    if NO_SKIPS and report.skipped:
        report.outcome, report.longrepr = "failed", f"skipped, which CI forbids: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def scratch_home(request, tmp_path_factory, monkeypatch, shared_cache):
    """Isolate the test from the real home directory and Pi settings, and make collector and rule errors propagate."""
    home = tmp_path_factory.mktemp("home")
    for name in [name for name in os.environ if name.startswith(("PI_", "XDG_"))]:
        monkeypatch.delenv(name)
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared_cache))
    if not request.node.get_closest_marker("fails_soft"):
        monkeypatch.setenv("PI_BUNDLE_STRICT", "1")
    return home


@pytest.fixture(scope="session")
def live_pis():
    """Every supported version of real Pi, oldest first."""
    pis = get_live_pis()
    if len(pis) != len(VERSIONS):
        pytest.skip("live Pi needs Node and npm; see docs/contributing.md")
    return pis


@pytest.fixture(scope="session", params=VERSIONS)
def live_pi(request, live_pis):
    """Each real Pi in turn."""
    return live_pis[VERSIONS.index(request.param)]


@pytest.fixture
def environment(live_pi, tmp_path):
    """A user's machine with planted private strings, a loopback provider and a real Pi."""
    machine = PiEnvironment(live_pi.executable, tmp_path / "environment")
    yield machine
    machine.close()


@pytest.fixture
def offline_environment(tmp_path):
    """The same machine with no Pi installed."""
    machine = PiEnvironment(None, tmp_path / "environment")
    yield machine
    machine.close()
