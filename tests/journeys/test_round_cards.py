"""What a round's card says: all that single cards would, what it left out, and its true state."""

import pytest

from bot.domain.risk.release_warnings import notes_path
from sandbox.services.slack.blocks import nodes
from tests.journeys.test_rounds import PROXY_NEXT, ask, behind
from tests.support.advisories import COREDNS, push
from tests.support.bot import (
    CNI,
    DAY,
    DNS,
    DNS_NEXT,
    MINORS,
    POLL,
    buttons,
    environment,
    team,
    text_of,
)
from tests.support.pull_requests import REPOSITORY, by_pull_request, pin
from tests.support.rollouts import a_while, degrade

PATCH = "v1.12.5-eksbuild.1"
AGENT, AGENT_OLD, AGENT_NEW = "aws-guardduty-agent", "v1.9.0-eksbuild.1", "v1.9.0-eksbuild.2"


def question(card, label):
    return buttons(card)[label]["confirm"]["text"]["text"]


def in_round(bot, card):
    return [view.card.addon for view in bot.views(card)]


def test_a_round_shows_every_line_that_the_single_cards_show_before_a_vote(bot):
    push(bot.ecr, "coredns", DNS, "go1.24.1")
    push(bot.ecr, "coredns", PATCH, "go1.24.1")
    bot.vulndb.publish("GO-2099-1", COREDNS, introduced="1.12.5")
    bot.upstream.files[notes_path("coredns", "1.12.5")] = b"The old plugin is deprecated."
    bot.cluster("prod-a")
    bot.start(advisories="on", environments={"prod": environment("prod")})
    bot.eks.release("coredns", PATCH, MINORS)
    bot.release("vpc-cni", CNI[1], CNI[2])
    bot.tick(POLL)
    heads = [card.blocks[0]["text"]["text"].splitlines()[1:] for card in bot.cards()]

    shown = text_of(ask(bot))

    assert len(heads) == 2
    own = (line for head in heads for line in head if "not read: " not in line)
    assert [line for line in own if line not in shown] == []
    assert shown.count("not read: the ") == 1
    assert all(fact in shown for fact in ("1 new CVE", "is deprecated", "2 steps"))


def test_a_round_asks_with_the_small_print_of_a_single_card(bot):
    behind(bot, on_failure="rollback")

    assert f"goes back to {DNS}" in question(ask(bot), "Approve prod (1)")


def test_a_round_says_that_it_goes_through_a_pull_request(bot):
    bot.github.add_repository(REPOSITORY, pin("prod"))
    bot.cluster("prod-a")
    bot.start(environments={"prod": by_pull_request()})
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    bot.release("vpc-cni", CNI[1])

    assert "through a pull request" in question(ask(bot), "Approve prod (1)")


@pytest.mark.parametrize("what", ["all", "vpc-cni"])
def test_a_version_that_was_skipped_is_remarked_on(bot, what):
    behind(bot)
    [card] = [card for card in bot.cards() if CNI[1] in card.text]
    bot.press(card, "Skip")
    bot.tick(7 * DAY)

    bot.say(f"upgrade prod {what}")

    assert text_of(bot.card).count("was skipped") == 1
    assert f"{CNI[1]} was skipped" in text_of(bot.card)


def test_review_posts_a_card_for_an_add_on_that_was_left_out_on_the_same_clusters(bot):
    hazard = {"addon": "coredns", "from": DNS_NEXT, "problem": "It drops.", "remedy": "Wait."}
    behind(bot, "dev-a", "prod-a", settings={"hazards": {"drops": hazard}})

    bot.press(ask(bot, "prod"), "Review CoreDNS")

    assert bot.paths() == {"prod-a": (DNS, DNS_NEXT)}
    assert "It drops." in text_of(bot.card)


def test_an_add_on_with_an_earlier_vote_is_named_and_review_leads_to_that_vote(bot):
    behind(bot, approvals=2)
    [voted] = [card for card in bot.cards() if DNS_NEXT in card.text]
    bot.press(voted, "Approve")

    card = ask(bot)

    assert in_round(bot, card) == ["vpc-cni", "kube-proxy"]
    assert "CoreDNS (already on a card for prod-a)" in text_of(card)
    assert "needs 1 more approval" in bot.press(card, "Review CoreDNS")


def with_agent(bot, **settings):
    bot.eks.release(AGENT, AGENT_OLD, MINORS, default=True)
    bot.cluster("prod-a", addons={AGENT: AGENT_OLD})
    prod = environment("prod", auto="patch")
    bot.start(environments={"prod": prod}, teams={"platform": team(**settings)})
    bot.eks.release(AGENT, AGENT_NEW, MINORS)
    bot.release("vpc-cni", CNI[1])


def test_a_round_and_auto_leave_out_what_guardduty_updates_and_say_why(bot):
    with_agent(bot)

    bot.press(card := ask(bot), "Approve")
    a_while(bot, 4)

    assert bot.updates == [("prod-a", CNI[1])]
    assert f"{AGENT} (GuardDuty can update it" in text_of(card)
    assert "Upgrade all" not in buttons(bot.ask("addons prod"))
    bot.press(answer := bot.ask("upgrade prod all"), f"Review {AGENT}")
    assert "GuardDuty can update it" in text_of(answer)
    assert "rounds and auto: patch leave it out" in text_of(bot.card)


def test_a_team_that_lists_the_guardduty_agent_has_it_in_its_round(bot):
    with_agent(bot, addons=["vpc-cni", AGENT])

    card = ask(bot)

    assert in_round(bot, card) == ["vpc-cni", AGENT]
    assert "GuardDuty can update this add-on itself" in text_of(card)


def test_a_round_is_red_if_an_add_on_that_was_upgraded_by_hand_is_unhealthy(bot):
    addons = behind(bot, apply="off")
    card = ask(bot)
    for name, version in (("vpc-cni", CNI[1]), ("kube-proxy", PROXY_NEXT), ("coredns", DNS_NEXT)):
        addons[name].version = version
    degrade(addons["coredns"])

    bot.tick(POLL)

    assert card.text == "🔴 CoreDNS is in trouble on prod-a"


def test_a_round_is_not_green_while_an_add_on_is_as_ill_as_before(bot):
    addons = behind(bot)
    card = ask(bot)
    degrade(addons["coredns"])
    bot.tick(POLL)
    bot.press(card, buttons(card)["Approve prod (1)"])
    a_while(bot, 2)
    bot.press(card, "Details")

    bot.press(bot.slack.ephemeral[-1], "Approve prod")
    bot.clock.advance(180)
    bot.eks.settle()
    degrade(addons["coredns"])
    a_while(bot, 2)

    assert card.text == "🟠 CoreDNS is upgraded, and still not healthy on prod-a"


def test_a_round_of_which_one_add_on_was_approved_calls_only_that_one_done(bot):
    behind(bot)
    bot.press(card := ask(bot), "Details")
    details = bot.slack.ephemeral[-1]
    first = next(n for n in nodes(details.blocks) if n.get("style") == "primary")

    bot.press(details, first)
    assert "1 of 3 add-ons is under way" in card.text
    a_while(bot)

    assert card.text.startswith("Upgrade 2 of 3 add-ons")
    assert "*VPC CNI* · ✅ *prod (1)*" in text_of(card)
    bot.press(card, "Skip this round")
    assert card.text.startswith("Upgraded and healthy: 1 of 3 add-ons.")


def test_no_two_roll_back_buttons_of_a_round_look_alike(bot):
    behind(bot, "dev-a", "prod-a")
    card = ask(bot)
    for place in ("dev", "prod"):
        bot.press(card, f"Approve {place}")
    a_while(bot, 4)

    labels = [n["text"]["text"] for n in nodes(card.blocks) if n.get("type") == "button"]

    assert len(labels) == len(set(labels))
    assert sum(label.startswith("Roll back") for label in labels) == 6
