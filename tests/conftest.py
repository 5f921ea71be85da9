import gc
import os
import sys
import time
from pathlib import Path

import pytest
from hypothesis import settings

from sandbox.emulator import Emulator
from sandbox.session import forget_real_credentials

RECORDINGS = Path(__file__).resolve().parents[2] / "shared/data"

# What `make quick` leaves out.
SLOW_FOLDERS = ("browser", "chaos", "cli", "infra", "sandbox")
QUICK_JOURNEYS = ("test_answers.py", "test_news.py", "test_approvals.py")  # It keeps only these.
SLOW_FIXTURES = {"emulator", "paste", "recordings"}
SLOW_MARKS = {"emulator", "slow"}
KILL_SWEEP = "_killed_"  # Such a test repeats its journey for every call that a function makes.

forget_real_credentials()
# Threads that are stopped every 5 ms, with a simulator's lock in hand, queue up for it ever after.
sys.setswitchinterval(0.05)
pytest.register_assert_rewrite("tests.support")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.register_profile("quick", settings.get_profile("seeded"), max_examples=20)


def pytest_addoption(parser):
    parser.addoption("--emulator", action="store_true", help="run every journey over HTTP")
    parser.addoption("--update-snapshots", action="store_true", help="rewrite what people read")
    parser.addoption("--quick", action="store_true", help="leave out the slow tests")


def pytest_configure(config):
    settings.load_profile("quick" if config.option.quick else "seeded")
    if hasattr(config, "workerinput") and sys.platform == "linux":
        _keep_to_one_core(config.workerinput)


def _keep_to_one_core(worker):
    """A test and its simulators take turns, and waking a thread on another core is slow."""
    cores = sorted(os.sched_getaffinity(0))
    if worker["workercount"] == len(cores):
        os.sched_setaffinity(0, {cores[int(worker["workerid"].removeprefix("gw")) % len(cores)]})


def pytest_ignore_collect(collection_path, config):
    if not config.option.quick:
        return None
    if collection_path.match("tests/journeys/test_*.py"):
        return collection_path.name not in QUICK_JOURNEYS or None
    return any(collection_path.match(f"tests/{name}") for name in SLOW_FOLDERS) or None


def pytest_collection_modifyitems(config, items):
    def is_slow(item):
        marks = {mark.name for mark in item.iter_markers()}
        fixtures = set(item.fixturenames)
        return marks & SLOW_MARKS or fixtures & SLOW_FIXTURES or KILL_SWEEP in item.name

    for item in items:
        if "recordings" in item.fixturenames:
            item.add_marker("recorded")
    if config.option.quick:
        config.hook.pytest_deselected(items=[item for item in items if is_slow(item)])
        items[:] = [item for item in items if not is_slow(item)]


def pytest_collection_finish():
    """The SDKs' modules and models are large and stay, so walking them again is wasted time."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def recordings():
    """Other people's data, which is never committed. Only for a test that is about real data."""
    if not RECORDINGS.is_dir():
        pytest.skip("the real recordings (../shared/data) are not beside this checkout")
    return RECORDINGS


@pytest.fixture(scope="session")
def emulator():
    with Emulator() as running:
        yield running


@pytest.fixture(params=["in memory", pytest.param("over HTTP", marks=pytest.mark.emulator)])
def either_aws():
    """Runs a test of `bot` twice, which holds the in-memory AWS to what the emulator does."""


@pytest.fixture
def bot(request):
    """eksbot among simulated services, not yet deployed. A function error fails the test.

    AWS is kept in memory, unless the test is marked `emulator`.
    """
    from tests.support.bot import Bot

    over_http = request.node.get_closest_marker("emulator") or request.config.option.emulator
    with Bot(request.getfixturevalue("emulator") if over_http else None) as world:
        yield world
        world.check_nothing_went_wrong()


@pytest.fixture
def frozen_lambda(time_machine, monkeypatch):
    """Call it to let time pass as a frozen function finds it: on the wall clock alone."""
    stopped_at = time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: stopped_at)
    time_machine.move_to(time.time())
    return time_machine.shift
