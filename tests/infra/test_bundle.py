import importlib.util
import os
import subprocess
import sys

import pytest
from msgspec.structs import replace

from bot.adapters.config_json import load_config
from infra import runtime
from infra.bundle import build_bundle
from infra.permissions import SERVICES
from infra.runtime import RUNTIMES, Target, choose_target
from tests.infra.configs import WORKSPACE

pytestmark = pytest.mark.xdist_group("infra")

UNCHECKED_HASH = (1).to_bytes(4, "little")


def alone_with(bundle, code):
    """Runs code with nothing to import but the bundle and the standard library."""
    command = [sys.executable, "-S", "-E", "-B", "-c", code]
    done = subprocess.run(command, cwd=bundle.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_it_holds_the_configuration_and_only_the_code_that_lambda_runs(bundle):
    assert load_config((bundle.folder / "eksbot.json").read_bytes()).workspaces == (WORKSPACE,)
    unwanted = ("sandbox", "infra", "tests", "bot/cli", "bin", "click", "rich", "ministack")
    assert [name for name in unwanted if (bundle.folder / name).exists()] == []


def test_another_user_can_read_it_whatever_the_umask_was(bundle):
    def modes(paths):
        return {path.stat().st_mode & 0o777 for path in paths}

    everything = [bundle.folder, *bundle.folder.rglob("*")]
    assert modes(path for path in everything if path.is_dir()) == {0o755}
    assert modes(path for path in everything if path.is_file()) <= {0o644, 0o755}


def test_every_module_and_client_loads_from_the_bundle_alone(bundle):
    loaded = alone_with(
        bundle,
        """
import importlib, pkgutil, zoneinfo, boto3, bot, lambdas
from cryptography.hazmat.primitives.asymmetric import rsa
import jwt
for package in (bot, lambdas):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
zoneinfo.reset_tzpath([])
zoneinfo.ZoneInfo("Europe/Berlin")
for service in boto3.Session().get_available_services():
    print(boto3.client(service).meta.service_model.service_name)
""",
    )
    assert loaded == list(SERVICES)


def test_the_slack_function_imports_nothing_slow(bundle):
    modules = alone_with(bundle, "import sys, lambdas.slack; print(*sys.modules)")
    assert "slack_bolt" in modules
    assert {"yaml", "pydantic", "jsonschema", "cryptography"} & set(modules) == set()


def test_every_source_has_bytecode_that_no_date_can_make_stale(bundle):
    for source in bundle.folder.rglob("*.py"):
        compiled = (
            source.parent / "__pycache__" / f"{source.stem}.{sys.implementation.cache_tag}.pyc"
        )
        content = compiled.read_bytes()
        assert content[:8] == importlib.util.MAGIC_NUMBER + UNCHECKED_HASH, source
        assert os.fsencode(bundle.folder.parent) not in content


def test_a_new_configuration_makes_a_new_bundle_without_installing_again(bundle):
    cache, config = bundle.folder.parent, load_config((bundle.folder / "eksbot.json").read_bytes())
    [libraries] = cache.glob("libraries-*")
    made = libraries.stat().st_ino
    other = build_bundle(replace(config, regions=("eu-west-1",)), bundle.target, cache)
    assert other.folder != bundle.folder
    assert load_config((other.folder / "eksbot.json").read_bytes()).regions == ("eu-west-1",)
    assert [each.stat().st_ino for each in cache.glob("libraries-*")] == [made]


@pytest.mark.parametrize(
    ("found", "asked", "chosen", "said"),
    [
        (RUNTIMES, None, RUNTIMES[0], f"{RUNTIMES[0]} on arm64, precompiled."),
        (RUNTIMES[2:], None, RUNTIMES[2], f"The newest runtime, {RUNTIMES[0]}, needs"),
        (RUNTIMES[2:], RUNTIMES[1], RUNTIMES[1], "NOT precompiled"),
        ((), None, RUNTIMES[0], "NOT precompiled"),
    ],
)
def test_the_runtime_is_the_newest_whose_python_can_be_had(monkeypatch, found, asked, chosen, said):
    monkeypatch.setattr(
        runtime, "_interpreter", lambda name, fetch: name if name in found else None
    )
    target = choose_target(asked)
    assert target == Target(chosen, "arm64", chosen if chosen in found else None)
    assert said in target.describe()
