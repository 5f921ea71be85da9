import pytest

from bot.app.messages import Digest
from bot.domain.assessment import Priority
from bot.domain.rollout.plans import Plan
from bot.slack.client import SlackChat
from tests.support.bot import (
    CNI,
    DAY,
    DNS,
    DNS_LATER,
    DNS_NEXT,
    HOUR,
    MINORS,
    POLL,
    buttons,
    environment,
    team,
    text_of,
)
from tests.support.rollouts import a_while, degrade

WEEK = 7 * DAY


@pytest.fixture
def digests(monkeypatch):
    """What each digest was drawn from."""
    found, render = [], SlackChat.render

    def watched(chat, subject):
        if isinstance(subject, Digest):
            found.append(subject)
        return render(chat, subject)

    monkeypatch.setattr(SlackChat, "render", watched)
    return found


def start(bot, digest="weekly", **policy):
    cluster = bot.cluster("prod-eu")
    environments = {"prod": environment("prod", **policy)}
    bot.start(environments=environments, teams={"platform": team(digest=digest)})
    return cluster


def test_it_comes_every_week_while_an_addon_without_cards_is_behind(bot, digests):
    bot.eks.release("adot", "v1.0.0-eksbuild.1", MINORS)
    cluster = start(bot)
    cluster.install("adot", "v1.0.0-eksbuild.1")
    bot.release("adot", "v1.1.0-eksbuild.1")

    for _ in range(6):
        bot.tick(WEEK / 2)

    assert (len(digests), len(bot.notes()), bot.cards()) == (3, 3, [])
    assert all("v1.1.0-eksbuild.1" in note for note in bot.notes())
    assert [bool(digest.changes) for digest in digests] == [True, False, False]


def test_one_last_digest_tells_of_the_upgrade_and_then_they_stop(bot, digests):
    cluster = start(bot)
    bot.release("coredns", DNS_NEXT)
    bot.tick(WEEK)

    cluster.addons["coredns"].version = DNS_NEXT
    for _ in range(3):
        bot.tick(WEEK)

    _, last = digests
    [change] = last.changes
    assert (change.upgraded, change.before.behind, change.now.priority) == (1, 1, Priority.CURRENT)
    assert last.cards == ()


def test_a_team_that_is_current_gets_none_even_through_an_outage(bot, digests):
    start(bot)
    bot.tick(WEEK)
    bot.eks.denied.add("000000000000")
    bot.tick(WEEK)

    assert digests == []


def test_it_comes_on_the_teams_day_and_hour(bot, digests):
    start(bot, {"day": "thursday", "at": "16:00", "timezone": "America/New_York"})
    bot.release("coredns", DNS_NEXT)

    bot.tick(3 * DAY + 11 * HOUR)  # 15:15 on Thursday there.
    assert digests == []
    bot.tick(HOUR)
    assert len(digests) == 1
    bot.tick(WEEK - DAY)
    assert len(digests) == 1


def test_it_does_not_follow_the_opening_summary_within_a_day(bot, digests):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    start(bot, {"at": "15:00"})

    bot.tick(DAY)
    assert digests == []
    bot.tick(WEEK)
    assert len(digests) == 1


def test_it_leads_with_what_is_required_and_links_the_cards_that_wait(bot):
    start(bot)
    bot.release("coredns", DNS_NEXT)
    waiting = bot.card
    bot.eks.withdraw("vpc-cni", CNI[0])
    bot.release("vpc-cni", CNI[1])

    bot.tick(WEEK)

    digest = bot.slack.messages()[-1]
    parts = ["*VPC CNI*", f"/archives/CPLATFORM/p{waiting.ts.replace('.', '')}|", "*CoreDNS*"]
    assert sorted(parts, key=text_of(digest).index) == parts
    assert "Upgrade all" in buttons(digest)
    assert not bot.slack.live_mentions(digest)


def test_a_wait_counts_from_the_first_ask_when_its_plan_is_redrafted(bot, digests):
    cluster = start(bot)
    bot.release("coredns", DNS_NEXT)
    [first] = bot.store.all(Plan)
    bot.tick(3 * DAY)

    cluster.addons["coredns"].configuration = '{"replicaCount": 3}'
    bot.tick(POLL)
    bot.tick(4 * DAY)

    [second] = bot.store.all(Plan)
    [card] = digests[-1].cards
    assert second.created_at > first.created_at
    assert card.asked[second.id] == first.created_at


def test_a_rollback_is_not_told_as_an_upgrade(bot, digests):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    cluster = bot.cluster("prod-us", addons={"coredns": DNS_NEXT})
    start(bot)

    cluster.addons["coredns"].version = DNS
    bot.tick(WEEK)

    assert [(c.upgraded, c.rolled_back) for c in digests[0].changes] == [(0, 1)]


def test_upgrade_all_posts_a_round_to_which_the_next_digest_links(bot, digests):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    bot.eks.release("vpc-cni", CNI[1], MINORS)
    start(bot)
    bot.tick(WEEK)

    bot.press(bot.slack.messages()[-1], "Upgrade all")
    bot.tick(WEEK)

    assert [card.ts for card in digests[-1].cards] == [bot.card.ts] * 2


def last_digest(bot):
    digest = [m for m in bot.slack.messages() if "Weekly digest" in m.text][-1]
    assert not bot.slack.live_mentions(digest)
    return text_of(digest)


@pytest.mark.parametrize("how", ["degraded", "refused"])
def test_a_failure_comes_first_in_every_digest_and_is_not_counted_as_an_upgrade(bot, how):
    dev, _ = (bot.cluster(name).addons["coredns"] for name in ("dev-a", "prod-a"))
    environments = {"dev": environment("dev"), "prod": environment("prod", approvals=2)}
    bot.start(environments=environments, teams={"platform": team(digest="weekly")})
    bot.release("coredns", DNS_NEXT)
    dev.outcomes = ["fail"] if how == "refused" else []
    bot.press(bot.card, "Approve dev")
    bot.minutes(3)
    if how == "degraded":
        degrade(dev)
    a_while(bot)

    for week in range(2):
        bot.tick(WEEK)

        text = last_digest(bot)
        assert text.index("is on hold: it failed on dev-a") < text.index("prod (1)")
        assert text.count("is on hold: it") == 1
        assert "prod (1) would need 2 approvals, despite the hold" in text
        assert ("went wrong on 1 cluster" in text, "upgraded on" in text) == (week == 0, False)


def test_a_hold_is_told_even_if_its_version_is_no_longer_the_target(bot):
    start(bot).addons["coredns"].outcomes = ["fail"]
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve")
    a_while(bot)
    bot.release("coredns", DNS_LATER)

    bot.tick(WEEK)

    text = last_digest(bot)
    assert text.index(f"`{DNS_NEXT}` is on hold: it failed on prod-eu") < text.index("Open cards")


def withdrawn(bot):
    bot.eks.withdraw("coredns", DNS_NEXT)
    bot.tick(POLL)


def snoozed(bot):
    bot.press(bot.card, "Snooze for a week")


def rolled_back(bot):
    bot.press(bot.card, "Approve")
    a_while(bot)
    bot.say("rollback prod coredns")


def frozen(bot):
    bot.say("freeze prod 10d audit")
    bot.press(bot.card, "Approve")


@pytest.mark.parametrize(
    ("happening", "said", "asks"),
    [
        (withdrawn, "is not available for now", False),
        (snoozed, "snoozed by", False),
        (rolled_back, f"Roll back CoreDNS to {DNS}", True),
        (frozen, "is approved for prod: frozen", False),
    ],
)
def test_each_open_card_is_told_as_the_card_itself_says(bot, happening, said, asks):
    degrade(bot.eks.add_cluster("other-a", addons={"vpc-cni": CNI[0]}).addons["vpc-cni"])
    start(bot)
    bot.release("coredns", DNS_NEXT)
    happening(bot)

    bot.tick(WEEK - POLL)

    text = last_digest(bot)
    assert said in text_of(bot.card)
    assert (bot.card.text in text, said in text, "has waited" in text) == (True, True, asks)


def test_a_card_whose_version_is_withdrawn_brings_no_digest_week_after_week(bot, digests):
    start(bot)
    bot.release("coredns", DNS_NEXT)
    withdrawn(bot)

    bot.tick(WEEK)

    assert digests == []


def test_see_all_has_whatever_a_long_digest_cuts(bot):
    cluster, addons = bot.cluster("prod-eu"), [f"extra-{n:02}" for n in range(60)]
    for addon in addons:
        bot.eks.release(addon, "v1.0.0-eksbuild.1", MINORS)
        bot.eks.release(addon, "v1.0.1-eksbuild.1", MINORS)
        cluster.install(addon, "v1.0.0-eksbuild.1")
    bot.start(teams={"platform": team(digest="weekly")})
    bot.release("coredns", DNS_NEXT)

    bot.tick(WEEK)

    text = last_digest(bot)
    assert all(part in text for part in ("Open cards", "CoreDNS: now offered", "See all"))
    bot.press(bot.slack.messages()[-1], "See all")
    rest = bot.read_all(bot.slack.ephemeral[-1])
    assert [addon for addon in addons if addon not in rest] == []
    assert "Open cards" in rest
