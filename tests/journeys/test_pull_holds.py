"""A pull request for a version that is on hold: what it says, and what Resume does."""

import pytest

from bot.domain.rollout.reasons import Code
from bot.domain.rollout.runs import Phase
from tests.support.bot import CNI, DNS, DNS_NEXT, EVE, POLL, buttons
from tests.support.pull_requests import (
    REPOSITORY,
    apply,
    codes,
    fail_on_prod_eu,
    installed,
    offer,
    own_pins,
    pin,
    runs,
)
from tests.support.rollouts import a_while, degrade, heal
from tests.support.trouble import WEB, start, two_teams

BOTH = ("prod-eu", "prod-us")


def fail_before_the_merge(bot, pins):
    offer(bot, pins, clusters=BOTH)
    bot.press(bot.card, "Approve prod")
    fail_on_prod_eu(bot)
    a_while(bot)


@pytest.mark.parametrize("pins", [pin("prod"), own_pins()], ids=["one pin", "a pin each"])
def test_resume_waits_for_the_cluster_to_heal_and_names_what_was_left_open(bot, pins):
    fail_before_the_merge(bot, pins)

    bot.press(bot.card, "Resume")
    a_while(bot)
    assert (len(bot.github.pulls), Code.TROUBLED_FIRST in codes(bot, "prod-us")) == (1, True)

    heal(installed(bot))
    bot.tick(POLL)
    a_while(bot)
    left, new = bot.github.pulls
    assert (left.state, new.state, "#1 is still open" in new.body) == ("open", "open", True)
    assert new.body.startswith(f"**`{DNS_NEXT}` is on hold.**\n\n- It failed on `prod-eu`")
    assert f"was on `{DNS_NEXT}`, healthy" in new.body


def test_one_that_was_left_open_and_has_been_closed_since_is_not_named(bot):
    fail_before_the_merge(bot, pin("prod"))
    bot.github.close(1)
    heal(installed(bot))

    bot.press(bot.card, "Resume")
    a_while(bot, 2)

    _, new = bot.github.pulls
    assert (new.state, "#1" in new.body) == ("open", False)


def test_resume_opens_nothing_once_the_one_that_was_left_open_is_merged(bot):
    fail_before_the_merge(bot, pin("prod"))
    bot.github.merge(1)
    heal(installed(bot))

    bot.press(bot.card, "Resume")
    a_while(bot, 2)
    assert codes(bot, "prod-us") == [Code.PIN_AHEAD]

    apply(bot, "coredns", DNS_NEXT)
    assert ([run.phase for run in runs(bot).values()], len(bot.github.pulls)) == (
        [Phase.DONE] * 2,
        1,
    )


def test_a_cancelled_resume_leaves_the_applied_one_open(bot):
    fail_before_the_merge(bot, pin("prod"))

    for label in ("Resume", "Cancel"):
        bot.press(bot.card, label)
    a_while(bot)

    assert [pull.state for pull in bot.github.pulls] == ["open"]


def test_a_failed_step_is_not_finished_by_healing(bot):
    offer(bot, pin("prod"))
    bot.press(bot.card, "Approve prod")
    fail_on_prod_eu(bot)
    bot.minutes(3)

    bot.github.close(1)
    heal(installed(bot))
    a_while(bot)

    assert (runs(bot)["prod-eu"].phase, len(bot.github.pulls)) == (Phase.FAILED, 1)


def fail_the_first_of_two_steps(bot, pins):
    """It lands on prod-us, and leaves prod-eu where it was."""
    offer(bot, pins, "vpc-cni", CNI[1:3], BOTH)
    eu, us = (cluster.addons["vpc-cni"] for cluster in bot.eks.clusters[1:])
    bot.press(bot.card, "Approve prod")
    bot.github.merge(1)
    us.version, eu.status, eu.issues = CNI[1], "UPDATE_FAILED", ["ConfigurationConflict"]
    bot.tick(POLL)
    a_while(bot)
    return eu


@pytest.mark.parametrize(
    ("pins", "wait"),
    [
        (own_pins(CNI[0], "vpc-cni"), Code.TROUBLED_FIRST),
        ({"eks/a.tf": f'v = "{CNI[0]}" # eksbot: prod cni\n'.encode()}, Code.PIN_WAITS),
    ],
    ids=["a pin each", "one pin"],
)
def test_the_next_step_waits_for_the_cluster_that_failed(bot, pins, wait):
    eu = fail_the_first_of_two_steps(bot, pins)

    bot.press(bot.card, "Resume")
    bot.minutes(3)
    assert (len(bot.github.pulls), codes(bot), codes(bot, "prod-us")) == (
        1,
        [Code.PIN_AHEAD],
        [wait],
    )

    eu.version = CNI[1]
    heal(eu)
    bot.tick(POLL)
    bot.minutes(12)
    _, second = bot.github.pulls
    assert ("prod-eu" in second.body, "prod-us" in second.body) == (True, wait is Code.PIN_WAITS)


def test_a_cluster_that_changes_after_it_failed_needs_a_new_approval(bot):
    eu = fail_the_first_of_two_steps(bot, own_pins(CNI[0], "vpc-cni"))
    eu.configuration = '{"env": {}}'

    bot.press(bot.card, "Resume")
    a_while(bot)

    assert codes(bot) == [Code.CONFIGURATION_CHANGED]
    assert any(label.startswith(("Approve", "Resume")) for label in buttons(bot.card))


def test_a_rollback_says_why_the_version_that_it_leaves_is_on_hold(bot):
    offer(bot, pin("prod"))
    bot.press(bot.card, "Approve prod")
    bot.github.merge(1)
    fail_on_prod_eu(bot)
    bot.minutes(3)

    bot.press(bot.card, "Roll back")
    bot.press(bot.card, "Approve")

    upgrade, rollback = bot.github.pulls
    assert all(fact in rollback.body for fact in (f"`{DNS_NEXT}` is on hold", "AccessDenied"))
    assert "on hold" not in upgrade.body


def test_a_rollback_of_a_healthy_cluster_says_that_the_hold_is_its_own_approval(bot):
    offer(bot, pin("prod"))
    bot.press(bot.card, "Approve prod")
    bot.github.merge(1)
    apply(bot, "coredns", DNS_NEXT)
    a_while(bot)

    bot.press(bot.card, "Roll back")
    bot.press(bot.card, "Approve")

    assert "\n- A rollback was approved on `prod-eu` in `prod`" in bot.github.pulls[-1].body


def test_a_hold_that_only_warns_is_a_comment_on_one_that_is_open(bot):
    bot.github.add_repository(REPOSITORY, pin("prod"))
    by_pull = {"apply": "pull-request", "repository": REPOSITORY}
    scratch, _ = start(bot, "scratch-a web/prod-a", two_teams(), prod=by_pull)
    bot.press(bot.cards(WEB)[-1], "Approve prod", EVE)

    scratch.version = DNS_NEXT
    bot.tick(POLL)
    degrade(scratch)
    a_while(bot, 2)
    scratch.version = DNS
    a_while(bot, 2)

    [pull] = bot.github.pulls
    [comment] = pull.comments
    assert (pull.state, "on hold, after trouble on scratch-a" in comment) == ("open", True)
