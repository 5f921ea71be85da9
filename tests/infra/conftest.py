"""CDK takes seconds to load and to synthesize, so the tests that use it share one worker."""

import os
import platform
import sys
from functools import cache

import pytest
import yaml

from bot.config.load import loads
from infra.bundle import Bundle, build_bundle
from infra.options import Options
from infra.runtime import RUNTIMES, Target, choose_target
from tests.infra.configs import CONFIGS, LOCKED_DOWN
from tests.infra.template import Template

os.environ["UV_PYTHON_DOWNLOADS"] = "never"


@pytest.fixture(scope="session")
def synth(tmp_path_factory):
    """The template for a named configuration. The code is a placeholder."""
    from infra.stack import synthesize

    placeholder = tmp_path_factory.mktemp("placeholder")
    (placeholder / "empty.py").touch()
    bundle = Bundle(placeholder, Target(RUNTIMES[0], Options().architecture, None))

    @cache
    def synthesized(name, locked_down=False):
        out = tmp_path_factory.mktemp("cdk.out")
        config = loads(yaml.safe_dump(CONFIGS[name]))
        synthesize(config, bundle, {"nag": True} | (LOCKED_DOWN if locked_down else {}), out)
        return Template(out)

    return synthesized


@pytest.fixture(scope="session")
def full(synth):
    return synth("full")


@pytest.fixture(scope="session")
def least(synth):
    return synth("least")


@pytest.fixture(scope="session")
def organization(synth):
    """It has every optional context value too, which saves a synth."""
    return synth("organization", locked_down=True)


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """The real thing, for this machine's architecture and Python."""
    runtime = f"python3.{sys.version_info.minor}"
    if sys.platform != "linux" or runtime not in RUNTIMES:
        pytest.skip("a bundle runs only on Linux, with a Python that Lambda has")
    target = choose_target(runtime, "arm64" if platform.machine() == "aarch64" else "x86_64")
    config = loads(yaml.safe_dump(CONFIGS["least"]))
    usual = os.umask(0o077)  # As on a hardened machine.
    try:
        return build_bundle(config, target, tmp_path_factory.mktemp("bundles"))
    finally:
        os.umask(usual)
