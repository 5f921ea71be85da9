import re

import pytest

from bot.app.records.fleet import load_fleet
from bot.app.reports.diff import find_pair
from tests.support.bot import buttons, text_of
from tests.support.catalogue import list_catalogue

VERSION = re.compile(r"`(v[^`]+)`")


@pytest.fixture
def fleet(bot):
    list_catalogue(bot.eks)
    for build in range(1, 251):  # So that the whole list takes several pages.
        bot.eks.release("kube-proxy", f"v1.32.0-eksbuild.{build}", ["1.32", "1.33"])
    for minor in ("1.33", "1.35"):
        bot.eks.add_cluster(f"prod-{minor[2:]}", kubernetes=minor)
    bot.start()
    return bot


def test_versions_gives_the_newest_few_of_each_minor_in_use_and_the_rest_on_request(fleet):
    answer = fleet.ask("versions kube-proxy")

    assert re.findall(r"\*Kubernetes (.*)\*", text_of(answer)) == ["1.35", "1.33"]
    assert 6 <= len(VERSION.findall(text_of(answer))) <= 8
    assert text_of(answer).count("AWS's default") == 2
    assert fleet.press(answer, "All for 1.33") == fleet.say("versions kube-proxy 1.33")
    fleet.press(answer, buttons(answer)["Every version"])
    assert len(set(VERSION.findall(fleet.read_all(fleet.slack.ephemeral[-1])))) == 268


def test_a_change_is_never_made_to_a_guessed_build(fleet):
    answer = fleet.say("block coredns 1.12.4 bad")

    assert re.search(r"\b4\b.*v1\.12\.4-eksbuild", answer)
    assert load_fleet(fleet.deployment.wiring().ctx).controls.blocks == ()


def test_diff_takes_the_newest_build_of_a_release(fleet):
    fleet.ask("diff coredns 1.12.1 1.12.4")

    answer = text_of(fleet.slack.ephemeral[-1])
    listed = [v["addonVersion"] for v in fleet.eks.catalogue()[0]["addonVersions"]]
    newest = next(version for version in listed if version.startswith("v1.12.4-"))
    assert f"→ `{newest}`" in answer
    stored = load_fleet(fleet.deployment.wiring().ctx)
    assert newest in find_pair(stored, "coredns", "1.12.1", "1.12.4", fleet.clock.now()).guessed
