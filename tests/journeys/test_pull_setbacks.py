"""A version turns out to be bad once its pull request has been merged or applied."""

import pytest

from bot.domain.rollout.reasons import Code
from bot.domain.rollout.runs import Phase
from tests.support.bot import ADMIN, CNI, DAY, DNS, DNS_NEXT, POLL, buttons
from tests.support.pull_requests import (
    REPOSITORY,
    apply,
    by_pull_request,
    codes,
    installed,
    offer,
    pin,
    runs,
    told,
)
from tests.support.rollouts import degrade, heal


def own_pins(version, addon="coredns"):
    line = f'v = "{version}" # eksbot: %s {addon}\n'
    return {f"eks/{name}.tf": (line % name).encode() for name in ("prod-eu", "prod-us")}


@pytest.fixture
def merged(bot):
    offer(bot, own_pins(DNS), clusters=("prod-eu", "prod-us"))
    bot.press(bot.card, "Approve prod")
    bot.github.merge(1)
    bot.minutes(3)
    return bot.card


def block(bot):
    bot.say(f"block coredns {DNS_NEXT} breaks DNS", ADMIN)


def withdraw(bot):
    bot.eks.withdraw("coredns", DNS_NEXT)


def fail_on_prod_eu(bot):
    installed(bot).version = DNS_NEXT
    degrade(installed(bot))
    bot.tick(POLL)


def cancel(bot):
    bot.press(bot.card, "Cancel")


@pytest.mark.parametrize(
    ("setback", "code"),
    [
        (block, Code.BLOCKED),
        (withdraw, Code.WITHDRAWN),
        (fail_on_prod_eu, Code.HALTED_BY_FAILURE),
        (cancel, Code.CANCELLED),
    ],
)
def test_people_are_told_to_put_a_merged_pin_back_and_not_to_apply_it(bot, merged, setback, code):
    setback(bot)

    for seconds in (POLL, DAY):
        bot.tick(seconds)

    assert codes(bot, "prod-us") == [code, Code.PIN_LEFT]
    assert told(bot, Code.PIN_LEFT, "prod-us") == [True]


def test_a_rollback_names_the_pins_that_it_leaves_on_the_version(bot, merged):
    fail_on_prod_eu(bot)
    bot.minutes(3)
    bot.press(merged, "Roll back")
    bot.press(bot.card, "Approve")
    bot.minutes(3)

    upgrade, rollback = bot.github.pulls
    assert (
        bot.github.files(REPOSITORY, rollback.head)["eks/prod-eu.tf"]
        == own_pins(DNS)["eks/prod-eu.tf"]
    )
    assert ("eks/prod-us.tf:1" in rollback.body, "eks/prod-eu.tf" in rollback.body) == (True, False)
    assert ".tf" not in upgrade.body


@pytest.mark.parametrize("setback", [block, withdraw])
def test_one_that_was_applied_before_its_merge_is_warned_and_left_open(bot, setback):
    offer(bot, pin("prod"))
    bot.press(bot.card, "Approve prod")
    apply(bot, "coredns", DNS_NEXT)

    setback(bot)
    for _ in range(3):
        bot.tick(POLL)

    [pull] = bot.github.pulls
    assert (pull.state, [DNS_NEXT in comment for comment in pull.comments]) == ("open", [True])


@pytest.mark.parametrize("resumed", [False, True])
def test_a_step_that_failed_is_not_finished_once_its_pull_request_is_closed(bot, resumed):
    offer(bot, pin("prod"))
    bot.press(bot.card, "Approve prod")
    fail_on_prod_eu(bot)
    bot.minutes(3)
    if resumed:
        bot.press(bot.card, "Resume")

    bot.github.close(1)
    heal(installed(bot))
    bot.minutes(12)

    assert (runs(bot)["prod-eu"].phase, codes(bot)[0]) == (Phase.CANCELLED, Code.PULL_CLOSED)
    assert "Resume" not in buttons(bot.card)


def test_one_that_was_applied_stays_open_after_a_resume_and_a_cancel(bot):
    offer(bot, pin("prod"))
    bot.press(bot.card, "Approve prod")
    fail_on_prod_eu(bot)
    bot.minutes(3)

    for label in ("Resume", "Cancel"):
        bot.press(bot.card, label)

    assert [pull.state for pull in bot.github.pulls] == ["open"]


@pytest.mark.parametrize(
    "pins",
    [own_pins(CNI[0], "vpc-cni"), {"eks/a.tf": f'v = "{CNI[0]}" # eksbot: prod cni\n'.encode()}],
)
def test_the_next_step_waits_for_the_retry_of_a_cluster_that_failed(bot, pins):
    bot.github.add_repository(REPOSITORY, pins)
    eu, us = (bot.cluster(name).addons["vpc-cni"] for name in ("prod-eu", "prod-us"))
    bot.start(environments={"prod": by_pull_request()})
    bot.release("vpc-cni", *CNI[1:3])
    bot.press(bot.card, "Approve prod")
    bot.github.merge(1)
    us.version, eu.status, eu.issues = CNI[1], "UPDATE_FAILED", ["ConfigurationConflict"]
    bot.tick(POLL)
    bot.minutes(12)

    bot.press(bot.card, "Resume")
    bot.minutes(3)
    assert (len(bot.github.pulls), Code.RETRY_FIRST in codes(bot, "prod-us")) == (1, True)

    eu.version = CNI[1]
    heal(eu)
    bot.tick(POLL)
    bot.minutes(12)
    assert len(bot.github.pulls) == 2


def test_nobody_is_warned_off_a_good_step_because_a_later_one_is_blocked(bot):
    offer(bot, own_pins(CNI[0], "vpc-cni"), "vpc-cni", CNI[1:3], ("prod-eu", "prod-us"))
    bot.press(bot.card, "Approve prod")
    bot.github.merge(1)

    bot.say(f"block vpc-cni {CNI[2]} breaks pods", ADMIN)
    bot.minutes(3)

    assert codes(bot) == [Code.PULL_MERGED]


def test_nobody_is_warned_about_a_cluster_that_took_the_version_since_the_last_poll(bot, merged):
    installed(bot).version = DNS_NEXT

    block(bot)
    bot.minutes(3)

    assert (runs(bot)["prod-eu"].phase, codes(bot, "prod-us")[-1]) == (Phase.BAKING, Code.PIN_LEFT)


def test_a_rollback_that_fails_asks_nobody_to_pin_the_bad_version_again(bot, merged):
    apply(bot, "coredns", DNS_NEXT)
    bot.tick(POLL)
    bot.press(merged, "Roll back")
    bot.press(bot.card, "Approve")
    bot.github.merge(2)

    installed(bot).status = "UPDATE_FAILED"
    for _ in range(2):
        bot.tick(POLL)

    assert (runs(bot)["prod-eu"].phase, codes(bot, "prod-us")) == (Phase.FAILED, [Code.PULL_MERGED])


@pytest.mark.parametrize("setback", [block, cancel])
def test_the_warning_is_given_although_the_cluster_cannot_be_read(bot, merged, setback):
    bot.eks.fail("DescribeAddon", "denied", times=None, cluster="prod-eu")

    setback(bot)
    bot.minutes(3)

    assert told(bot, Code.PIN_LEFT) == [True]
