"""What people are told around a rollout: replies to a press or a command, and in threads."""

import pytest

from tests.support.bot import (
    ADMIN,
    ANA,
    BEN,
    CNI,
    DAY,
    DNS,
    DNS_LATER,
    DNS_NEXT,
    EVE,
    MINORS,
    OUTSIDER,
    POLL,
    buttons,
    environment,
    team,
    text_of,
)
from tests.support.rollouts import a_while, approve, degrade
from tests.support.trouble import calls

pytestmark = pytest.mark.slow


def offer(bot, **policy):
    addon = bot.cluster("prod-a").addons["coredns"]
    bot.start(environments={"prod": environment("prod", **policy)})
    bot.release("coredns", DNS_NEXT, default=True)
    return addon


def thread(card):
    return map(text_of, card.replies)


def test_replies_to_approve(bot, snapshot):
    offer(bot, approvals=2)
    bot.slack.groups["SONCALL"] = [BEN]
    bot.configure(**bot.settings | {"teams": {"platform": team(approvers=[ANA, "SONCALL"])}})
    card = bot.card

    snapshot.add("no approver", bot.press(card, "Approve", EVE))
    snapshot.add("an outsider", bot.press(card, "Approve", OUTSIDER))
    snapshot.add("a forged id", bot.press(card, buttons(card)["Approve prod (1)"] | {"value": "0"}))
    snapshot.add("the first vote", bot.press(card, "Approve"), card)
    bot.slack.fail("usergroups.users.list", "500")
    snapshot.add("a group that cannot be read", bot.press(card, "Approve", BEN))
    snapshot.add("the second vote", bot.press(card, "Approve", BEN))

    snapshot.check()


def test_replies_to_a_request_for_a_card(bot, snapshot):
    bot.cluster("prod-a")
    bot.start(environments={"prod": environment("prod")})
    snapshot.add("nothing is behind", bot.say("upgrade all all"))
    bot.cluster("prod-b", kubernetes="1.34")
    bot.cluster("prod-c", addons={"coredns": DNS_LATER})
    for version in (DNS_NEXT, DNS_LATER):
        bot.eks.release("coredns", version, ["1.33"])
    bot.tick(POLL)

    snapshot.add("some are left out", bot.say(f"upgrade prod coredns {DNS_NEXT}"))
    snapshot.add("asked twice", bot.say(f"upgrade prod-a coredns {DNS_NEXT}"))

    snapshot.check()


def test_a_round_that_leaves_add_ons_out(bot, snapshot):
    hazard = {"addon": "coredns", "from": DNS_NEXT, "problem": "It leaks.", "remedy": "Wait."}
    bot.cluster("prod-a").addons["kube-proxy"].status = "DEGRADED"
    bot.start(environments={"prod": environment("prod")}, hazards={"leak": hazard})
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    bot.eks.release("kube-proxy", "v1.33.2-eksbuild.1", MINORS)
    bot.release("vpc-cni", CNI[1])

    snapshot.add("asked for", bot.say("upgrade all all"), bot.card)

    snapshot.check()


def test_obstacles_on_a_card(bot, snapshot):
    bot.cluster("prod-eu")
    bot.cluster("prod-a").install("coredns", DNS, configuration="old: 1\nreplicaCount: two")
    bot.cluster("prod-b").install("coredns", DNS, configuration="corefile: '.:53 { errors }'")
    keys = {"replicaCount": {"type": "integer"}, "corefile": {"type": "string"}}
    bot.eks.set_schema("coredns", DNS_NEXT, {"properties": keys, "additionalProperties": False})
    bot.eks.set_schema("coredns", DNS_LATER, {"$ref": f"{bot.slack_url}auth.test"})
    environments = {"prod": environment("prod"), "europe": {"match": {"names": ["*-eu"]}}}
    bot.start(environments=environments, teams={"platform": team(), "web": team("CWEB")})

    bot.release("coredns", DNS_NEXT)
    snapshot.add("for the owner", bot.card)
    snapshot.add("for another team", bot.cards("CWEB")[-1])
    bot.release("coredns", DNS_LATER)
    snapshot.add("a schema that cannot be checked", bot.card)
    bot.release("vpc-cni", *CNI[1:3])
    bot.say(f"block cni {CNI[1]} breaks policies")
    snapshot.add("a step is blocked", bot.card)

    snapshot.check()


def test_replies_to_blocks(bot, snapshot):
    bot.cluster("prod-a")
    bot.cluster("prod-z")
    web = team("CWEB", match={"names": "*-z"}, approvers=[BEN])
    bot.start(teams={"web": web, "platform": team(match={"names": "*-a"}, approvers=[ANA])})
    block, unblock = f"block coredns {DNS} leaks", f"unblock coredns {DNS}"

    snapshot.add("by no approver", bot.say(block, EVE))
    snapshot.add("by a team", bot.say(block), bot.say("installed", channel="CALL"))
    snapshot.add("lifted by another team, then by its own", bot.say(unblock, BEN), bot.say(unblock))
    snapshot.add("by an admin", bot.say(block, ADMIN), bot.say("installed", channel="CALL"))
    snapshot.add("lifted by a team, then by an admin", bot.say(unblock), bot.say(unblock, ADMIN))
    snapshot.add("history", bot.say("history"))

    snapshot.check()


def test_replies_to_freezes(bot, snapshot):
    bot.cluster("prod-a")
    bot.start(environments={"prod": environment("prod")})

    snapshot.add("as meant", bot.say("freeze prod 2h a sale"))
    snapshot.add("mistyped", bot.say("freeze prdo 2h audit"))
    bot.start(environments={"live": environment("prod")})
    snapshot.add("after a rename", bot.say("status"))
    snapshot.add("asked which", bot.say("unfreeze"))
    snapshot.add("lifted", bot.say("unfreeze everything"), bot.say("unfreeze"), bot.say("history"))

    snapshot.check()


def test_replies_as_an_environment_gets_its_turn(bot, snapshot):
    dev = bot.cluster("dev-a").addons["coredns"]
    bot.cluster("prod-a")
    prod = environment("prod", after="dev", soak="24h", track="default")
    bot.start(environments={"dev": environment("dev"), "prod": prod})
    bot.release("coredns", DNS_NEXT)
    bot.tick(4 * DAY)
    bot.eks.set_default("coredns", DNS_NEXT, MINORS)
    bot.tick(POLL)
    dev.version = DNS_NEXT
    bot.tick(POLL)
    bot.tick(DAY)

    snapshot.add("the thread", *thread(bot.card))

    snapshot.check()


def test_replies_as_a_version_goes_and_returns(bot, snapshot):
    addon = offer(bot, track="default")
    for version in (DNS, DNS_NEXT):
        bot.eks.set_default("coredns", version, MINORS)
        bot.tick(POLL)
    snapshot.add("the default moves back and forward", bot.card.text, *thread(bot.card))

    addon.version = DNS_NEXT
    for change in (bot.eks.withdraw, bot.eks.restore):
        change("coredns", DNS_NEXT)
        bot.tick(POLL)
    snapshot.add("what runs is withdrawn and restored", bot.card.text, *thread(bot.card))

    snapshot.check()


def test_a_headline_claims_no_more_than_is_so(bot, snapshot):
    addon = offer(bot)
    news = bot.card
    bot.eks.release("coredns", DNS_LATER, MINORS)
    addon.version, addon.status = DNS_LATER, "DEGRADED"
    bot.release("vpc-cni", CNI[1])
    bot.say(f"upgrade prod cni {CNI[1]}")
    bot.say(f"block cni {CNI[1]} bad")

    snapshot.add("moved on by hand", news.text)
    snapshot.add("asked for, then blocked", bot.card.text)
    snapshot.add("current and degraded", bot.say("clusters"))

    snapshot.check()


def test_a_headline_after_another_teams_failure(bot, snapshot):
    bot.cluster("dev-a").addons["coredns"].outcomes = ["fail"]
    bot.cluster("prod-z")
    teams = {"web": team("CWEB", match={"names": "*-z"}), "platform": team(match={"names": "*-a"})}
    prod = environment("prod", after="dev")
    bot.start(environments={"dev": environment("dev"), "prod": prod}, teams=teams)
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve")
    bot.minutes(6)

    snapshot.add("on hold", bot.cards("CWEB")[-1].text)

    snapshot.check()


def test_an_upgrade_that_is_undone(bot, snapshot):
    addon = offer(bot)
    bot.press(bot.card, "Approve")
    bot.minutes(9)
    addon.version = DNS
    bot.tick(POLL)

    snapshot.add("the call", *calls(bot))

    snapshot.check()


def test_old_buttons_after_a_rollback(bot, snapshot):
    bot.cluster("prod-b")
    offer(bot).outcomes = ["fail-degraded"]
    card = bot.card
    bot.press(card, "Approve")
    bot.minutes(21)
    resume, roll_back = buttons(card)["Resume prod (2)"], buttons(card)["Roll back"]
    bot.press(card, roll_back)
    bot.press(bot.card, "Approve")
    bot.minutes(9)

    snapshot.add("the old Resume", bot.press(card, resume))
    snapshot.add(
        "a Resume that names its plan", bot.press(card, roll_back | {"action_id": "eks_resume"})
    )
    snapshot.add("the old Roll back", bot.press(card, roll_back))

    snapshot.check()


@pytest.mark.parametrize("fate", ["blocked", "withdrawn"])
def test_a_resumed_version_that_is(bot, snapshot, fate):
    bot.cluster("prod-b")
    offer(bot).outcomes = ["fail-degraded"]
    card = bot.card
    bot.press(card, "Approve")
    bot.minutes(21)
    bot.press(card, "Resume")

    if fate == "blocked":
        bot.say(f"block coredns {DNS_NEXT} drops queries")
    else:
        bot.eks.withdraw("coredns", DNS_NEXT)
    bot.tick(POLL)
    snapshot.add("its fate is said once a line", card, bot.ask("status"))

    snapshot.check()


def test_a_canary_that_is_put_back_and_then_fails(bot, snapshot):
    bot.cluster("prod-b")
    canary = offer(bot)
    card = bot.card
    bot.press(card, "Approve")
    bot.minutes(3)
    canary.version = DNS
    bot.minutes(3)
    snapshot.add("put back by hand in its bake", card)
    canary.outcomes = ["fail"]
    bot.press(card, "Resume")
    bot.minutes(3)
    snapshot.add("it is tried again, and fails", card)
    bot.press(card, "Resume")
    bot.minutes(18)
    snapshot.add("the third try", card)
    snapshot.add("the calls and the thread", *calls(bot), *thread(card))

    snapshot.check()


def test_resume_where_a_failure_has_ended_its_round(bot, snapshot):
    cni = bot.cluster("prod-a").addons["vpc-cni"]
    bot.cluster("prod-b")
    bot.start(environments={"prod": environment("prod")})
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    bot.release("vpc-cni", CNI[1])
    cni.outcomes = ["fail-degraded"]
    bot.say("upgrade prod all")
    bot.press(card := bot.card, "Approve")
    bot.minutes(9)

    snapshot.add("the first add-on has failed", card, *calls(bot))

    snapshot.check()


def test_an_ending_tells_what_each_cluster_runs_by_then(bot, snapshot):
    others = [bot.cluster(f"prod-{name}").addons["coredns"] for name in "bcde"]
    others[-1].outcomes = ["slow"]
    offer(bot)
    bot.press(card := bot.card, "Approve")
    bot.minutes(45)
    bot.eks.release("coredns", DNS_LATER, MINORS)
    others[0].version = DNS_LATER
    others[1].status, others[1].issues = "DEGRADED", ["AccessDenied"]
    bot.eks.delete_cluster(bot.eks.clusters[2])
    bot.tick(POLL)
    bot.minutes(30)

    snapshot.add("the reply", text_of(card.replies[-1]))

    snapshot.check()


def test_an_offer_while_a_rollback_is_asked_for(bot, snapshot):
    bot.cluster("dev-a")
    bot.cluster("prod-a")
    bot.start(environments={"dev": environment("dev"), "prod": environment("prod", after="dev")})
    bot.release("coredns", DNS_NEXT)
    bot.press(card := bot.card, "Approve dev")
    bot.minutes(9)

    snapshot.add("asked for in dev", bot.press(card, "Roll back"), card)

    snapshot.check()


def test_a_hazard_that_is_in_doubt_for_some_clusters(bot, snapshot):
    hazard = {"addon": "coredns", "from": DNS_NEXT, "problem": "It leaks.", "remedy": "Wait."}
    bot.cluster("prod-a").ip_family = "ipv6"
    bot.cluster("prod-b").ip_family = ""
    hazards = {"leak": hazard | {"when": {"ip_family": "ipv6"}}}
    bot.start(environments={"prod": environment("prod")}, hazards=hazards)
    bot.release("coredns", DNS_NEXT)

    snapshot.add("it is said once", bot.card)

    snapshot.check()


def test_a_rollback_that_expires(bot, snapshot):
    offer(bot)
    upgrade = bot.card
    bot.press(upgrade, "Approve")
    bot.minutes(9)
    bot.eks.clusters[0].status = "UPDATING"
    bot.press(upgrade, "Roll back")
    bot.press(bot.card, "Approve")
    snapshot.add("it waits", bot.say("status"))
    bot.tick(15 * DAY)
    snapshot.add("it has expired", *thread(bot.card))
    bot.press(bot.card, "Skip")
    bot.tick(46 * DAY)
    snapshot.add("the upgrade's card, much later", upgrade)

    snapshot.check()


def test_a_block_during_a_rollout(bot, snapshot):
    bot.cluster("prod-b")
    offer(bot, approvals=2)
    card = approve(bot, voters=(ANA, BEN))
    bot.minutes(3)
    bot.tick()
    snapshot.add("the command", bot.say("rollback prod coredns"))
    approve(bot)

    bot.say(f"block coredns {DNS_NEXT} drops queries")
    a_while(bot)

    snapshot.add("the upgrade's thread", *thread(card))
    snapshot.add("the rollback", bot.card, *thread(bot.card))
    snapshot.check()


def test_resume_in_a_later_environment(bot, snapshot):
    bot.cluster("dev-a").addons["coredns"].outcomes = ["fail-degraded"]
    bot.cluster("prod-a")
    prod = environment("prod", after="dev", soak="2h")
    bot.start(environments={"dev": environment("dev"), "prod": prod})
    bot.release("coredns", DNS_NEXT)
    for label in ("Approve prod", "Approve dev"):
        bot.press(bot.card, label)
    a_while(bot)

    snapshot.add("dev has failed", bot.card, *calls(bot))
    snapshot.check()


def test_status_after_an_upgrade_by_hand(bot, snapshot):
    addon = offer(bot)
    addon.version = DNS_NEXT
    degrade(addon)
    bot.tick(POLL)

    snapshot.add("it is unhealthy", bot.say("status"))
    snapshot.check()
