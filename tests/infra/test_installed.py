"""eksbot as a user gets it: in a clean environment, far from the checkout."""

import json
import os
import re
import shutil
import subprocess
from datetime import UTC, datetime

import pytest
import urllib3
import yaml

from infra.runtime import RUNTIMES, UV
from sandbox.services.eks import SimEks
from sandbox.services.server import Server
from tests.infra.configs import CONFIGS
from tests.infra.member import ROLES
from tests.infra.template import Template
from tests.support.bot import DNS, DNS_NEXT, MINORS

pytestmark = pytest.mark.xdist_group("installed")

CHECKOUT = ROLES.parent
LOCK = CHECKOUT / "requirements" / "dev.txt"


def run(*command, cwd=None, **variables):
    environ = {k: v for k, v in os.environ.items() if not k.startswith(("PYTHON", "GIT_DIR"))}
    done = subprocess.run(command, cwd=cwd, env=environ | variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree, committed elsewhere: what is tested need not be committed here yet."""
    copy = tmp_path_factory.mktemp("source") / "eksbot"
    left_out = shutil.ignore_patterns(
        ".git", ".venv", ".*_cache", "__pycache__", "cdk.out", "node_modules"
    )
    shutil.copytree(CHECKOUT, copy, ignore=left_out)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for words in (("init",), ("add", "."), ("commit", "--no-gpg-sign", "-m", "Copy")):
        run(*git, *words, cwd=copy)
    return copy


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Shared by both installs. They bundle the same content, so the second finds it cached."""
    folder = tmp_path_factory.mktemp("deployment")
    (folder / "eksbot.yaml").write_text(yaml.safe_dump(CONFIGS["least"]))
    (folder / "pins.txt").write_text(re.sub(r"\s*\\\n\s*--hash=\S+", "", LOCK.read_text()))
    return folder


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Shared by both installs, so that the libraries are compiled once."""
    home = tmp_path_factory.mktemp("environment")
    run(*UV, "venv", "--python", UV[0], home / "venv", cwd=home)
    return home / "venv" / "bin" / "python"


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, repository, folder, python, tmp_path_factory):
    home, pins = tmp_path_factory.mktemp(request.param), folder / "pins.txt"
    if request.param == "wheel":
        run(*UV, "build", "--python", UV[0], "--wheel", "-b", pins, "-o", home, repository)
        source = next(home.glob("*.whl")).as_uri()
    else:
        source = f"git+{repository.as_uri()}"
    # Nothing of the other install may stay: neither its eksbot, nor a library that only it names.
    afresh = ("--exact", "--reinstall-package", "eksbot")
    wanted = ("-c", pins, "-b", pins, f"eksbot[demo,deploy] @ {source}")
    run(*UV, "pip", "install", "--python", python, *afresh, *wanted, cwd=home)
    return python.parent


def test_the_cli_answers(installed, emulator, tmp_path):
    eks = SimEks(lambda: datetime.now(UTC))
    eks.release("coredns", DNS, MINORS, default=True)
    eks.release("coredns", DNS_NEXT, MINORS)
    eks.add_cluster("prod-eu", addons={"coredns": DNS})
    with Server(eks.handle) as server:
        endpoints = {"AWS_ENDPOINT_URL": emulator.url, "AWS_ENDPOINT_URL_EKS": server.url}
        printed = run(installed / "eksbot", "addons", "--json", cwd=tmp_path, **endpoints)
    [cluster] = json.loads(printed)["clusters"]
    assert (cluster["name"], cluster["addons"][0]["target"]) == ("prod-eu", DNS_NEXT)


def test_the_demo_serves_its_page(installed, tmp_path):
    command = [installed / "eksbot-demo", "--no-browser"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as demo:
        try:
            [url] = re.findall(r"http://127\.0\.0\.1:\d+", demo.stdout.readline())
            assert urllib3.request("GET", f"{url}/demo/health").status == 200
            assert b"eksbot" in urllib3.request("GET", url).data
        finally:
            demo.terminate()


def test_the_stack_synthesizes_for_arm_with_bytecode_for_its_runtime(installed, folder):
    (folder / "cdk.out" / "eksbot.template.json").unlink(missing_ok=True)
    run(installed / "python", "-m", "infra", cwd=folder, AWS_ACCESS_KEY_ID="")
    function = Template(folder / "cdk.out").function("slack")
    assert function["Runtime"] in RUNTIMES
    assert function["Architectures"] == ["arm64"]
    [asset] = (folder / "cdk.out").glob("asset.*")
    tag = function["Runtime"].replace("python3.", "cpython-3")
    assert (asset / "lambdas" / "__pycache__" / f"slack.{tag}.pyc").exists()
    assert list((asset / "msgspec").glob(f"*.{tag}-aarch64-linux-gnu.so"))
