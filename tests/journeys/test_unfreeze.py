"""`/eks unfreeze` lifts what was typed, or asks and lifts nothing."""

import pytest

from bot.domain.fleet.controls import Controls
from tests.support.bot import ADMIN, ANA, BEN, DNS_NEXT, EVE, POLL, buttons, environment, team


@pytest.fixture
def fleet(bot):
    bot.cluster("prod-a")
    bot.start(environments={name: environment(name) for name in ("dev", "staging", "prod")})
    return bot


def frozen(bot):
    return [freeze.environment for freeze in bot.store.get(Controls).freezes]


@pytest.mark.parametrize(
    ("typed", "left"),
    [
        ("dev prod", ["staging", None]),
        ("Dev,production", ["staging", None]),
        ("dev & prod", ["staging", None]),
        ("everything", ["dev", "staging", "prod"]),
        ("all", []),
    ],
)
def test_each_freeze_that_is_named_is_lifted(fleet, typed, left):
    fleet.say("freeze dev staging prod 2h why")
    fleet.say("freeze all 2h why")

    reply = fleet.say(f"unfreeze {typed}")

    assert frozen(fleet) == left
    assert ("Still standing" in reply) == bool(left)


@pytest.mark.parametrize(
    "typed", ["", "all but prod", "dev prdo", "prod tomorrow", "staging", "everything"]
)
def test_an_unclear_unfreeze_asks_which_and_lifts_nothing(fleet, typed):
    fleet.say("freeze dev prod 2h why")

    question = fleet.ask(f"unfreeze {typed}")

    assert "Nothing was lifted. Which do you mean?" in question.text
    assert set(buttons(question)) == {"Lift this freeze of dev", "Lift this freeze of prod"}
    assert (frozen(fleet), fleet.audit("unfreeze")) == (["dev", "prod"], [])


@pytest.mark.parametrize("button_from", ["the reply", "the question"])
def test_a_mistaken_freeze_is_lifted_without_a_colleagues(fleet, button_from):
    fleet.say("freeze prod 2w the sale", BEN)
    fleet.release("coredns", DNS_NEXT)
    fleet.press(fleet.card, "Approve prod")
    message = fleet.ask("freeze dve 2h why")
    if button_from == "the question":
        message = fleet.ask("unfreeze")

    fleet.press(message, "Lift this freeze of everything")
    fleet.press(message, "Lift this freeze of everything")  # A second press finds nothing to lift.
    fleet.tick(POLL)

    assert (frozen(fleet), fleet.updates) == (["prod"], [])
    assert len(fleet.audit("unfreeze")) == 1


def test_ones_own_freeze_is_offered_first_and_lifted_alone(fleet):
    fleet.say("freeze all 1h mine", ANA)
    for hours in range(2, 14):
        fleet.clock.advance(1)
        fleet.say(f"freeze all {hours}h theirs", BEN)
    question = fleet.ask("unfreeze", ANA)
    first = next(block for block in question.blocks if block["type"] == "actions")

    fleet.press(question, first["elements"][0], ANA)

    assert "and 3 more" in str(question.blocks)
    assert [freeze.by.id for freeze in fleet.store.get(Controls).freezes] == [BEN] * 12


def test_only_what_the_asker_may_lift_is_offered_or_lifted(fleet):
    admins = fleet.ask("freeze prod why", ADMIN)
    fleet.say("freeze dev 2h why", ANA)

    assert list(buttons(fleet.ask("unfreeze", ANA))) == ["Lift this freeze of dev"]
    assert "Only a team's approvers" in fleet.say("unfreeze", EVE)
    fleet.press(admins, "Lift this freeze of prod", ANA)
    fleet.say("unfreeze all", ANA)
    assert frozen(fleet) == ["prod"]


def test_one_freeze_for_two_teams_counts_as_one(bot):
    teams = {"web": team("CWEB"), "shop": team("CSHOP"), "platform": team(approvers=[BEN])}
    bot.start(environments={"prod": environment("prod")}, teams=teams)
    bot.say("freeze prod 2h why")
    assert frozen(bot) == ["prod", "prod"]

    bot.say("unfreeze")

    assert frozen(bot) == []


def test_a_freeze_without_a_reason_says_that_nothing_was_frozen(fleet):
    assert "Nothing was frozen" in fleet.say("freeze prod,staging 2h")
    assert fleet.audit("freeze") == []
