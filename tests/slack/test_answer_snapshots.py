"""How the answers and a team's summaries read, for fleets of three sizes."""

import re

import pytest

from tests.support import fleets
from tests.support.advisories import COREDNS
from tests.support.bot import CNI, DAY, DNS_NEXT, MINORS, POLL, buttons, environment
from tests.support.snapshots import as_text, lines_of

_LINES_OF_A_LONG_PAGE = 12


def read_everything(bot, snapshot, release, shorten=False):
    """Returns the answer. Of a long page, only the two ends are pinned."""

    def add(heading, message):
        lines = re.sub(r"/p\d+\|", "/pTS|", as_text(message)).splitlines()
        if shorten and (left_out := lines[_LINES_OF_A_LONG_PAGE:-2]):
            lines[_LINES_OF_A_LONG_PAGE:-2] = [f"({len(left_out)} more lines)"]
        snapshot.add(heading, "\n".join(lines))

    add("the opening summary", bot.slack.messages()[0])
    bot.eks.release(*release)
    bot.tick(POLL)
    bot.tick(7 * DAY)
    add("the answer", answer := bot.ask("addons prod"))
    for label in ("By add-on", "By cluster"):
        bot.press(answer, label)
        add(label, bot.slack.ephemeral[-1])
    add("the digest", bot.slack.messages()[-1])
    add("ready", bot.ask("ready prod"))
    return answer


def test_answers_for_a_small_fleet(bot, snapshot):
    fleets.small(bot)

    read_everything(bot, snapshot, ("vpc-cni", "v1.22.5-eksbuild.1", MINORS))
    snapshot.add("versions", bot.ask("versions cni"))
    bot.ask(f"block cni {CNI[3]} drops packets")
    bot.ask("block cni 1.22.5 likewise")
    snapshot.add("a blocked version with nothing higher", bot.ask("addons dev"))

    snapshot.check()


def test_notes_beside_a_version(bot, snapshot):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    catalogue = bot.eks.catalogue()
    catalogue[0]["addonVersions"][-1]["computeTypes"] = ["auto", "ec2", "fargate"]
    bot.eks.set_catalogue(catalogue)
    bot.cluster("prod-eu")
    bot.start(environments={"prod": environment("prod", min_age="7d")})
    bot.release("coredns", "v1.13.0-eksbuild.1")

    snapshot.add("fewer kinds of node, and a version that is too new", bot.ask("addons coredns"))

    snapshot.check()


def test_exposure_to_a_vulnerability(bot, snapshot):
    bot.vulndb.publish("GO-2099-1", COREDNS, fixed="1.12.5")
    bot.eks.release("coredns", "v1.12.5-eksbuild.1", MINORS)
    bot.cluster("prod-eu")
    bot.start(advisories="on", environments={"prod": environment("prod")})

    for question in ("cves", "cves GO-2099-1", "cves CVE-2099-404"):
        snapshot.add(question, bot.ask(question))

    snapshot.check()


def test_answers_for_an_ordinary_fleet(bot, snapshot):
    fleets.ordinary(bot)

    answer = read_everything(bot, snapshot, ("coredns", "v1.14.3-eksbuild.99", ["1.35"]))

    assert lines_of(answer) <= 20
    assert str(answer.blocks).count("'Review'") == len(fleets.USUAL)
    snapshot.check()


@pytest.mark.slow
def test_answers_for_a_thousand_clusters(bot, snapshot):
    fleets.thousand(bot)

    answer = read_everything(bot, snapshot, ("vpc-cni", "v1.22.5-eksbuild.1", MINORS), True)

    assert lines_of(answer) <= lines_of(bot.ask("addons prod-001")) + 1
    assert "Next page" not in buttons(answer)
    for question in ("installed", "ready"):
        text = bot.read_all(bot.ask(f"{question} prod"))
        assert len(set(re.findall(r"prod-\d+", text))) == 500
    snapshot.check()
