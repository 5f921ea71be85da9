"""The limits on clusters, scaled down. `make limits` tries them at their real size."""

import json

import pytest

from bot.app.answer.status import ask_status
from bot.app.poll import cluster_limits
from bot.app.records.failures import Work
from bot.app.records.fleet import load_fleet
from bot.app.wording.unread import why_text
from tests.support.bot import DNS_NEXT, POLL, environment

ONE, TWO = "111111111111", "222222222222"


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr(cluster_limits, "MOST_IN_ALL", 3)
    monkeypatch.setattr(cluster_limits, "MOST_IN_A_SCOPE", 2)


def start(bot, **accounts):
    clusters = {name: bot.cluster(f"prod-{name}", account=id) for name, id in accounts.items()}
    bot.start(accounts=[ONE, TWO], environments={"prod": environment("prod")})
    return clusters


def watched(bot):
    return sorted(c.name[5:] for c in load_fleet(bot.deployment.wiring().ctx).clusters)


def problems(bot):
    health = ask_status(bot.deployment.wiring().ctx)
    return [item.scope[:12] for item in health.unread] + [each.work for each in health.failures]


def test_a_fleet_at_both_limits_has_no_problem(bot):
    start(bot, a=ONE, b=ONE, c=TWO)

    assert (watched(bot), problems(bot)) == (["a", "b", "c"], [])


@pytest.mark.parametrize("account", [ONE, TWO], ids=["in a scope", "in all"])
def test_one_more_is_named_everywhere_and_takes_the_place_of_none(
    bot, capsys, monkeypatch, account
):
    monkeypatch.delenv("POWERTOOLS_METRICS_DISABLED")
    start(bot, b=ONE, c=ONE, d=TWO)
    bot.cluster("prod-a", account=account)
    bot.eks.calls.clear()
    capsys.readouterr()

    bot.tick(POLL)

    assert (watched(bot), problems(bot)) == (["b", "c", "d"], [account, Work.CLUSTERS])
    assert not any(call.cluster == "prod-a" for call in bot.eks.calls)
    assert [1] in (json.loads(m).get("Failures") for m in capsys.readouterr().out.splitlines())
    [unread] = ask_status(bot.deployment.wiring().ctx).unread
    for question in ("addons", "installed", "clusters", "ready", "cves"):
        answer = bot.say(question)
        assert why_text(unread.why) in answer
        assert "all up to date" not in answer


def test_those_within_the_limit_are_still_upgraded(bot):
    start(bot, a=ONE, b=ONE, c=ONE)
    bot.release("coredns", DNS_NEXT)

    bot.press(bot.card, "Approve prod (2)")

    assert bot.updates == [("prod-a", DNS_NEXT)]


def test_a_cluster_that_was_left_out_is_taken_in_once_there_is_room(bot):
    clusters = start(bot, a=ONE, b=ONE, c=TWO, d=TWO)
    bot.eks.delete_cluster(clusters["a"])

    bot.tick(POLL)

    assert (watched(bot), problems(bot)) == (["b", "c", "d"], [])


def test_an_account_that_is_no_longer_configured_takes_no_room(bot):
    start(bot, a=ONE, b=ONE, c=TWO, d=TWO)

    bot.start(accounts=[TWO])

    assert (watched(bot), problems(bot)) == (["c", "d"], [])


def test_clusters_that_were_known_before_there_was_a_limit_are_kept(bot, monkeypatch):
    start(bot, a=ONE, b=ONE)
    monkeypatch.setattr(cluster_limits, "MOST_IN_A_SCOPE", 1)
    bot.cluster("prod-c", account=ONE)

    bot.tick(POLL)

    assert watched(bot) == ["a", "b"]
