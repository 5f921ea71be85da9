"""What a rollback that is asked for does to other plans, and what Resume does to it."""

import pytest

from bot.domain.audit import Action
from bot.domain.news.cards import EntryStatus
from bot.domain.rollout.reasons import Code
from tests.support.bot import ANA, BEN, DNS, DNS_LATER, DNS_NEXT, MINORS, POLL, buttons, environment
from tests.support.rollouts import THREE, a_while, approve, fail_first, offer, started


@pytest.fixture
def soaked_in_dev(bot):
    """Returns the card, on which prod can be approved and would start at once."""
    bot.cluster("dev-a")
    bot.cluster("prod-a")
    prod = environment("prod", after="dev", soak="10m")
    bot.start(environments={"dev": environment("dev"), "prod": prod})
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve dev")
    bot.minutes(9)
    bot.tick(POLL)
    bot.forget_updates()
    return bot.card


@pytest.mark.parametrize("redrafted", [True, False])
def test_an_approval_given_while_a_rollback_is_asked_for_starts_nothing_until_resume(
    bot, soaked_in_dev, redrafted
):
    bot.press(soaked_in_dev, "Roll back")
    if redrafted:
        bot.settings["environments"]["prod"]["bake"] = "6m"
        bot.configure(**bot.settings)
        bot.tick(POLL)

    bot.press(soaked_in_dev, "Approve prod", BEN)
    assert (bot.updates, bot.reasons("prod-a", soaked_in_dev)) == ([], [Code.PAUSED])

    bot.press(soaked_in_dev, "Resume")
    assert started(bot) == ["prod-a"]


def test_an_offer_is_paused_at_the_press_and_not_by_the_next_pass(bot, soaked_in_dev):
    for label in ("Roll back", "Approve prod (1)"):
        bot.request(bot.press_request(soaked_in_dev, buttons(soaked_in_dev)[label], BEN))
    bot.deployment.drain()

    assert (bot.updates, bot.reasons("prod-a", soaked_in_dev)) == ([], [Code.PAUSED])


def test_an_offer_is_no_longer_paused_once_the_rollback_is_skipped(bot, soaked_in_dev):
    bot.press(soaked_in_dev, "Roll back")
    bot.press(bot.card, "Skip")

    bot.press(soaked_in_dev, "Approve prod")

    assert started(bot) == ["prod-a"]


def test_a_rollback_that_was_left_lapses_when_the_cluster_moves_up(bot):
    offer(bot)
    bot.press(approve(bot), "Roll back")
    left = bot.card
    bot.minutes(9)
    bot.release("coredns", DNS_LATER)
    later = approve(bot)
    bot.minutes(9)

    assert [entry.standing for entry in bot.view(left).card.entries] == [EntryStatus.LAPSED]
    assert DNS_LATER in left.replies[-1].text
    bot.press(later, "Roll back")
    assert bot.paths() == {"prod-a": (DNS_LATER, DNS_NEXT)}


def test_resume_calls_off_the_rollback_that_paused_it_although_they_share_no_cluster(bot):
    offer(bot, *THREE[:2])
    card = approve(bot)
    bot.press(card, "Cancel")
    bot.minutes(12)
    bot.tick(POLL)
    bot.press(card, "Roll back")
    rollback = bot.card
    approve(bot, card)

    bot.press(card, "Resume")

    assert (started(bot), bot.offers(rollback)) == (["prod-a", "prod-b"], {})


def test_resume_calls_off_the_rollback_of_its_own_environment_alone(bot):
    clusters = [bot.cluster(name) for name in ("dev-a", "prod-a", "prod-b")]
    bot.start(environments={"dev": environment("dev"), "prod": environment("prod")})
    bot.release("coredns", DNS_NEXT)
    card = bot.card
    for label in ("Approve dev", "Approve prod"):
        bot.press(card, label)
    bot.say("rollback all coredns")
    rollback = bot.card
    bot.minutes(9)

    bot.press(card, "Resume")

    assert bot.offers(rollback) == {"dev": ["dev-a"]}
    assert [line.clusters for line in bot.audit(Action.SKIP)] == [(clusters[1].arn,)]
    bot.press(rollback, "Approve rollback of dev")
    assert bot.updates[-1] == ("dev-a", DNS)


def approve_again_during_a_rollback(bot):
    offer(bot, *THREE)
    card = approve(bot)
    bot.minutes(12)
    bot.press(card, "Roll back")
    rollback = bot.card
    bot.minutes(9)
    approve(bot, rollback)
    bot.tick(60)
    approve(bot, card)
    return card


def test_resume_leaves_a_rollback_that_is_approved_to_run(bot):
    card = approve_again_during_a_rollback(bot)

    bot.press(card, "Resume")
    bot.minutes(21)

    assert {("prod-a", DNS), ("prod-b", DNS)} <= set(bot.updates)
    assert bot.audit(Action.SKIP) == []


def test_resume_skips_no_cluster_that_a_rollback_has_just_finished(bot):
    card = approve_again_during_a_rollback(bot)
    bot.minutes(9)

    bot.press(card, "Resume")

    assert bot.audit(Action.SKIP) == []


def test_blocking_the_version_keeps_its_rollback_and_the_vote(bot):
    _, card = fail_first(bot, voters=(ANA, BEN))
    a_while(bot)
    bot.press(card, "Roll back")
    rollback = approve(bot)

    bot.say(f"block coredns {DNS_NEXT} drops queries", BEN)
    bot.tick(POLL)
    assert bot.card is rollback

    bot.press(rollback, "Approve", BEN)
    assert bot.updates[-1] == ("prod-a", DNS)


def test_a_cancelled_rollback_cannot_be_skipped_until_its_step_has_ended(bot):
    offer(bot, *THREE)
    card = approve(bot)
    a_while(bot, 3)
    bot.press(card, "Roll back")
    rollback = bot.card
    skip = buttons(rollback)["Skip this rollback"]
    approve(bot)
    bot.press(rollback, "Cancel")

    bot.press(rollback, skip)
    assert (bot.audit(Action.SKIP), "Skip this rollback" in buttons(rollback)) == ([], False)

    a_while(bot)
    bot.press(rollback, "Skip")
    assert len(bot.audit(Action.SKIP)) == 1


def ask_to_roll_back_a_finished_upgrade(bot):
    offer(bot)
    card = approve(bot)
    a_while(bot)
    bot.press(card, "Roll back")
    return bot.card


def on_offer(bot):
    return [bot.paths(card) for card in bot.cards() if bot.offers(card)]


def test_a_blocked_version_keeps_a_card_when_resume_calls_off_the_rollback(bot):
    offer(bot, *THREE[:2])
    card = approve(bot)
    bot.press(card, "Roll back")
    a_while(bot)
    bot.say(f"block coredns {DNS_NEXT} drops queries", BEN)
    bot.tick(POLL)

    bot.press(card, "Resume")
    a_while(bot, 2)

    assert any("prod-a" in each for each in on_offer(bot))


def test_a_blocked_version_is_offered_another_way_off_when_the_first_is_withdrawn(bot):
    older = "v1.11.4-eksbuild.1"
    bot.eks.release("coredns", older, MINORS)
    ask_to_roll_back_a_finished_upgrade(bot)
    bot.say(f"block coredns {DNS_NEXT} drops queries", BEN)
    bot.tick(POLL)

    bot.eks.withdraw("coredns", DNS)
    a_while(bot, 2)

    assert on_offer(bot) == [{"prod-a": (DNS_NEXT, older)}]


def test_a_block_keeps_the_vote_on_the_rollback_that_a_withdrawal_offered(bot):
    offer(bot, approvals=2)
    approve(bot, voters=(ANA, BEN))
    a_while(bot)
    bot.eks.withdraw("coredns", DNS_NEXT)
    a_while(bot)
    assert bot.paths() == {"prod-a": (DNS_NEXT, DNS)}
    rollback = approve(bot)

    bot.say(f"block coredns {DNS_NEXT} drops queries", BEN)
    bot.tick(POLL)
    bot.press(bot.card, "Approve", BEN)

    assert (bot.card is rollback, bot.updates[-1]) == (True, ("prod-a", DNS))


def test_a_rollback_from_update_failed_whose_request_was_lost_is_sent_again(bot):
    addon = offer(bot)
    card = approve(bot)
    a_while(bot)
    bot.press(card, "Roll back")
    addon.status = "UPDATE_FAILED"
    bot.eks.fail("UpdateAddon", "500", times=5)
    approve(bot)
    a_while(bot, 2)

    assert bot.updates[-1] == ("prod-a", DNS)


def test_a_withdrawal_reaches_the_channel_once_although_a_rollback_is_open(bot):
    rollback = ask_to_roll_back_a_finished_upgrade(bot)

    bot.eks.withdraw("coredns", DNS_NEXT)
    a_while(bot, 3)

    assert bot.card is rollback
    assert [reply.broadcast for reply in rollback.replies] == [True]


def test_a_way_forward_can_be_asked_for_beside_the_rollback_of_a_blocked_version(bot):
    next_minor = "v1.13.1-eksbuild.1"
    offer(bot, track="patch")
    card = approve(bot)
    a_while(bot)
    bot.release("coredns", next_minor)
    bot.press(card, "Roll back")
    bot.say(f"block coredns {DNS_NEXT} drops queries", BEN)
    a_while(bot)

    bot.say(f"upgrade prod coredns {next_minor}")
    a_while(bot)

    assert {"prod-a": (DNS_NEXT, next_minor)} in on_offer(bot)


def test_a_rollback_outlasts_a_short_block_of_its_target(bot):
    rollback = ask_to_roll_back_a_finished_upgrade(bot)

    for command in (f"block coredns {DNS_NEXT} bad", f"block coredns {DNS} bad too"):
        bot.say(command, BEN)
        bot.tick()
    bot.say(f"unblock coredns {DNS}", BEN)
    bot.tick()

    assert bot.card is rollback
    assert on_offer(bot) == [{"prod-a": (DNS_NEXT, DNS)}]
