"""Trouble at the size of a fleet: on many clusters at once, and with many teams to tell."""

from unittest.mock import patch

from bot.adapters.queues import SqsQueues
from bot.app.records.calls import Calls
from bot.domain.fleet.holds import Hold
from tests.support.bot import ANA, DNS, DNS_NEXT, POLL, buttons, environment, team, text_of
from tests.support.rollouts import degrade
from tests.support.trouble import calls, on_hold

ACCOUNTS = [str(10**11 + number) for number in range(10)]


def channel(number):
    return f"CTEAM{number}"


def offer(bot, clusters, teams=1, **policy):
    """Returns each cluster's CoreDNS. The teams take the clusters in turn."""
    added = [
        bot.eks.add_cluster(
            f"prod-{n:04}",
            account=ACCOUNTS[n % len(ACCOUNTS)],
            tags={"env": "prod", "team": str(n % teams)},
            addons={"coredns": DNS},
        )
        for n in range(clusters)
    ]
    bot.start(
        accounts=ACCOUNTS,
        environments={"prod": environment("prod", **policy)},
        teams={f"t{n}": team(channel(n), match={"tags": {"team": str(n)}}) for n in range(teams)},
    )
    bot.release("coredns", DNS_NEXT)
    return [cluster.addons["coredns"] for cluster in added]


def upgrade_by_hand(bot, addons):
    for addon in addons:
        addon.version = DNS_NEXT
    bot.tick(POLL)


def break_together(bot, addons):
    for addon in addons:
        degrade(addon)
    bot.slack.calls.clear()
    bot.tick(POLL)


def test_a_thousand_clusters_that_break_at_once_are_one_hold_and_one_call(bot):
    addons = offer(bot, 1000, max_parallel=10)
    upgrade_by_hand(bot, addons)

    break_together(bot, addons)
    bot.tick(POLL)

    [call] = calls(bot, channel(0))
    assert (len(bot.store.all(Hold)), len(on_hold(bot))) == (1, 1000)
    assert bot.slack.count("chat.postMessage") == 1
    assert "+997" in text_of(call)
    assert len(text_of(call)) < 500
    assert "Trouble on 1,000 clusters" in bot.say("status")
    assert bot.read_all(bot.ask(f"hold coredns {DNS_NEXT}")).count("turned unhealthy") == 1000

    assert "(1,000 clusters)" in bot.press(call, "Roll back")
    bot.press(bot.cards(channel(0))[-1], "Approve rollback of prod (500)")
    assert [version for _, version in bot.updates] == [DNS] * 10


def test_a_rollback_of_300_takes_the_unhealthy_first_and_each_cluster_once(bot):
    addons = offer(bot, 300, max_parallel=30, bake="0")
    upgrade_by_hand(bot, addons)
    break_together(bot, addons[-30:])

    bot.say("rollback prod coredns")
    bot.press(bot.cards(channel(0))[-1], "Approve rollback of prod (300)")
    assert sorted(bot.updates) == [(f"prod-{n:04}", DNS) for n in range(270, 300)]
    bot.minutes(33)

    assert sorted(bot.updates) == [(f"prod-{n:04}", DNS) for n in range(300)]
    assert {(addon.version, addon.status) for addon in addons} == {(DNS, "ACTIVE")}
    assert "🔴" not in text_of(*calls(bot, channel(0)))


def test_among_a_thousand_teams_a_call_waits_for_no_edit_of_a_card(bot):
    [*_, addon] = offer(bot, 1000, teams=1000)
    upgrade_by_hand(bot, [addon])

    break_together(bot, [addon])

    assert len(calls(bot, channel(999))) == 1
    assert all("on hold" in text_of(*bot.cards(channel(n))) for n in range(1000))
    assert [call.method for call in bot.slack.calls].index("chat.postMessage") == 0


def test_a_hold_that_ends_the_votes_of_a_thousand_teams_stores_little_for_each(bot):
    [addon, *_] = offer(bot, 1000, teams=1000, approvals=2)
    with patch.object(SqsQueues, "send"):  # The other functions are not woken by each vote.
        for [card] in (bot.cards(channel(n)) for n in range(1, 1000)):
            bot.request(bot.press_request(card, buttons(card)["Approve prod (1)"], ANA))
    upgrade_by_hand(bot, [addon])

    break_together(bot, [addon])

    assert {len(calls(bot, channel(n))) for n in range(1000)} == {1}
    assert ", +996" in text_of(*calls(bot, channel(0)))
    assert "Stopped: the votes for prod" in text_of(*calls(bot, channel(999)))
    topics = (topic for each in bot.store.all(Calls) for c in each.calls for topic in c.topics)
    assert max(len(topic.stops) for topic in topics) < 10


def test_one_more_healthy_cluster_among_many_edits_no_card_of_another_team(bot):
    addons = offer(bot, 200, teams=200)
    upgrade_by_hand(bot, addons[:60])
    bot.slack.calls.clear()

    upgrade_by_hand(bot, addons[60:61])

    assert bot.slack.count("chat.update") == 1
