from datetime import timedelta

import pytest

from bot.app.records.fleet import load_assessment
from bot.app.wording.notes import note_text
from bot.app.wording.phrases import moment
from bot.domain.fleet.controls import Controls
from bot.domain.news.cards import ReplyKind
from bot.domain.rollout.reasons import Code
from bot.domain.versions.advice import State
from bot.domain.versions.note_codes import NoteCode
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
    HOUR,
    MINORS,
    POLL,
    buttons,
    environment,
    team,
    text_of,
)
from tests.support.trouble import calls, on_hold

BAKE = timedelta(minutes=5)


def stages(soak="24h", **policy):
    return {
        "dev": environment("dev", **policy),
        "staging": environment("staging", after="dev", soak=soak, **policy),
        "prod": environment("prod", after="staging", soak=soak, **policy),
    }


def dev_then_prod(bot, **prod):
    prod = environment("prod", after="dev", soak="24h", **prod)
    bot.start(environments={"dev": environment("dev"), "prod": prod})


def upgrade_dev(bot):
    """Returns dev's add-on, whose soak has begun, and the card."""
    dev = bot.cluster("dev-a").addons["coredns"]
    bot.cluster("prod-a")
    dev_then_prod(bot)
    bot.release("coredns", DNS_NEXT)
    card = bot.card
    bot.press(card, "Approve dev")
    bot.minutes(9)
    return dev, card


def upgraded(bot, prefix=""):
    return [(name, version) for name, version in bot.updates if name.startswith(prefix)]


def test_one_release_goes_through_thirty_clusters_in_order_with_a_canary_each(bot):
    for name in stages():
        for n in range(10):
            bot.cluster(f"{name}-{n}")
    bot.start(environments=stages(max_parallel=3))
    bot.release("coredns", DNS_NEXT)
    for name in ("prod", "staging", "dev"):
        bot.press(bot.card, f"Approve {name} (10)")

    for _ in stages():
        bot.minutes(54, each=6)
        bot.tick(DAY)

    assert len(bot.updates) == 30
    runs = {
        name: [u for u in bot.eks.updates if u.cluster.name.startswith(name)] for name in stages()
    }
    for canary, *rest in runs.values():
        assert all(update.started_at >= canary.ends_at + BAKE for update in rest)
        at_once = [sum(o.started_at <= u.started_at < o.ends_at + BAKE for o in rest) for u in rest]
        assert max(at_once) == 3
    for earlier, later in (("dev", "staging"), ("staging", "prod")):
        assert runs[later][0].started_at - runs[earlier][0].ends_at >= timedelta(hours=24)
    assert list(bot.states().values()) == ["healthy"] * 30


def test_a_failure_in_staging_leaves_prod_untouched(bot):
    for name in ("dev-a", "staging-a", "prod-a"):
        bot.cluster(name)
    bot.cluster("staging-b").addons["coredns"].outcomes = ["fail"]
    bot.start(environments=stages(soak="1m"))
    bot.release("coredns", DNS_NEXT)
    for name in stages():
        bot.press(bot.card, f"Approve {name}")

    for _ in range(10):
        bot.tick(POLL)
    bot.tick(DAY)

    assert upgraded(bot, "prod") == []
    assert (bot.reasons("prod-a"), len(calls(bot))) == ([Code.ON_HOLD], 1)


def test_soak_counts_whoever_installed_it_and_the_card_says_until_when(bot):
    dev = bot.cluster("dev-a")
    bot.cluster("prod-a")
    dev_then_prod(bot)
    bot.release("coredns", DNS_NEXT)
    dev.addons["coredns"].version = DNS_NEXT
    bot.tick(POLL)
    assert moment(bot.view().plans[0].not_before) == "Tue 03 Mar 09:30 UTC"
    said = bot.view().card.said

    bot.tick(DAY)
    assert bot.view().card.said - said == {ReplyKind.READY.key("prod")}
    assert [reply.broadcast for reply in bot.card.replies] == [True]
    bot.press(bot.card, "Approve prod")

    assert bot.updates == [("prod-a", DNS_NEXT)]


@pytest.mark.parametrize("trouble", ["unread", "unhealthy"])
def test_only_time_that_was_seen_healthy_is_soak(bot, trouble):
    addon = bot.cluster("dev-a").addons["coredns"]
    bot.cluster("prod-a")
    dev_then_prod(bot)
    addon.version = DNS_NEXT
    bot.release("coredns", DNS_NEXT)
    bot.press(bot.card, "Approve prod")

    if trouble == "unread":
        bot.eks.denied.add("000000000000")
    else:
        addon.issues = ["InsufficientNumberOfReplicas"]
    bot.tick(20 * HOUR)
    bot.eks.denied.clear()
    addon.issues = []
    bot.tick(5 * HOUR)
    bot.tick(23 * HOUR)
    assert bot.updates == []
    bot.tick(HOUR)

    assert bot.updates == [("prod-a", DNS_NEXT)]


def test_a_newer_release_during_the_soak_does_not_starve_prod(bot):
    _, soaking = upgrade_dev(bot)
    bot.tick(12 * HOUR)

    bot.release("coredns", DNS_LATER)
    bot.tick(12 * HOUR)
    bot.press(bot.card, "Approve dev")
    bot.minutes(9)
    bot.press(soaking, "Approve prod (1)")
    bot.minutes(9)

    assert upgraded(bot, "prod") == [("prod-a", DNS_NEXT)]
    assert bot.paths() == {"prod-a": (DNS_NEXT, DNS_LATER)}


@pytest.mark.parametrize(
    "why", ["dev has moved past it", "not offered to dev's Kubernetes version"]
)
def test_where_the_soak_cannot_be_earned_the_first_cluster_does_it(bot, why):
    bot.eks.release("coredns", DNS_LATER, ["1.34"])
    bot.cluster("dev-a", kubernetes="1.34", addons={"coredns": DNS_LATER})
    bot.cluster("prod-a")
    bot.cluster("prod-b")
    dev_then_prod(bot, max_parallel=2)
    bot.eks.release("coredns", DNS_NEXT, MINORS if "past" in why else ["1.33"])
    bot.tick(POLL)
    assert [caution.code for caution in bot.view().plans[0].cautions] == [Code.SOAKS_HERE]

    bot.press(bot.card, "Approve prod")
    bot.minutes(12)
    bot.tick(POLL)
    bot.tick(23 * HOUR)
    assert bot.updates == [("prod-a", DNS_NEXT)]
    bot.tick(HOUR)

    assert len(bot.updates) == 2


def test_a_soak_counts_for_nothing_once_its_cluster_is_put_back_by_hand(bot):
    dev, card = upgrade_dev(bot)
    bot.tick(2 * DAY)
    dev.version = DNS
    bot.tick(POLL)

    bot.press(card, "Approve prod")

    assert (upgraded(bot, "prod"), bot.reasons("prod-a", card)) == ([], [Code.SOAK_NOT_BEGUN])


def test_a_version_that_was_rolled_back_in_dev_shows_its_hold_and_has_to_soak_again(bot):
    bot.cluster("dev-a")
    bot.cluster("prod-a")
    dev_then_prod(bot)
    bot.release("coredns", DNS_NEXT)
    card = bot.card
    bot.press(card, "Approve dev")
    bot.minutes(9)
    bot.tick(2 * DAY)
    bot.say("rollback dev coredns")
    bot.press(bot.card, "Approve rollback of dev")
    bot.minutes(9)
    assert "dev-a" in buttons(card)["Approve prod (1)"]["confirm"]["text"]["text"]

    bot.press(card, "Approve prod")

    assert (upgraded(bot, "prod"), bot.reasons("prod-a", card)) == ([], [Code.SOAK_NOT_BEGUN])


@pytest.fixture
def offered(bot):
    bot.cluster("prod-a")
    bot.start(environments={"prod": environment("prod")})
    bot.release("coredns", DNS_NEXT)
    return bot


def approve_without_starting(bot):
    bot.request(bot.press_request(bot.card, buttons(bot.card)["Approve prod (1)"], ANA))


@pytest.mark.parametrize(
    ("brake", "code", "said", "release"),
    [
        ("freeze prod Black Friday", Code.FROZEN, "Black Friday", "unfreeze prod"),
        ("freeze audit", Code.FROZEN, "audit", "unfreeze"),
        (
            f"block coredns {DNS_NEXT} “drops queries”",
            Code.BLOCKED,
            "drops queries",
            f"unblock dns {DNS_NEXT}",
        ),
    ],
)
def test_a_brake_holds_a_plan_that_is_already_approved(offered, brake, code, said, release):
    bot = offered
    approve_without_starting(bot)

    bot.say(brake)
    bot.tick(POLL)
    [wait] = bot.view().plans[0].waits
    assert (wait.code, wait.detail) == (code, said)
    assert wait.names == (("ana",) if code is Code.FROZEN else ())
    assert said in text_of(bot.card)
    assert said in bot.say("status")
    assert bot.updates == []
    bot.say(release, BEN)

    assert bot.updates == [("prod-a", DNS_NEXT)]
    assert {brake.split()[0], release.split()[0]} <= {event.action for event in bot.audit()}


def test_a_freeze_that_lands_during_preflight_still_holds(offered):
    bot = offered
    approve_without_starting(bot)
    real_commit = bot.deployment.wiring

    def freezing(function=""):
        wired = real_commit(function)
        if function == "upgrader":
            wired.aws.client("dynamodb", wired.settings.region).meta.events.register(
                "before-parameter-build.dynamodb.TransactWriteItems",
                lambda **_: bot.command("freeze just now", ANA, "CPLATFORM") and None,
            )
        return wired

    bot.deployment.wiring = freezing
    bot.configure(**bot.settings)
    bot.deployment.drain()

    assert bot.updates == []
    assert bot.reasons("prod-a") == [Code.FROZEN]


def test_a_freeze_with_a_duration_ends_by_itself(offered):
    assert "Mon 02 Mar 11:15 UTC" in offered.say("freeze PROD 2h migration")
    offered.press(offered.card, "Approve")

    offered.tick(HOUR)
    assert offered.updates == []
    offered.tick(HOUR)
    assert len(offered.updates) == 1


def test_a_step_starts_only_inside_the_window(bot):
    bot.cluster("prod-a")
    window = {"days": ["mon", "tue"], "from": "09:00", "to": "10:20", "timezone": "Europe/Berlin"}
    bot.start(environments={"prod": environment("prod", window=window)})
    bot.release("vpc-cni", *CNI[1:3])

    bot.press(bot.card, "Approve")
    bot.minutes(30)
    assert bot.updates == [("prod-a", CNI[1])]
    assert moment(bot.view().plans[0].not_before) == "Tue 03 Mar 08:00 UTC"
    bot.tick(23 * HOUR)

    assert len(bot.updates) == 2


def blocks(bot):
    """The team that each block is for, and the clusters that run something blocked."""
    assessment = load_assessment(bot.deployment.wiring().ctx)
    findings = (assessment.finding(cluster, "coredns") for cluster in assessment.fleet.clusters)
    held = sorted(each.cluster.name for each in findings if each.advice.state is State.BLOCKED)
    return [block.applies_to.team for block in bot.store.get(Controls).blocks], held


def test_brakes_reach_as_far_as_whoever_sets_them_and_outlive_a_rename(bot):
    bot.cluster("prod-pay", tags={"team": "payments"})
    bot.cluster("prod-web", tags={"team": "web"})
    payments = team("CPAY", match={"tags": {"team": "payments"}}, approvers=[ANA])
    web = team("CWEB", match={"tags": {"team": "web"}}, approvers=[BEN])
    bot.start(teams={"payments": payments, "web": web})

    bot.say(f"block coredns {DNS} no", EVE)
    assert "payments" in bot.say(f"block coredns {DNS} leaks memory", ANA)
    bot.start(teams={"billing": payments, "web": web})
    bot.say(f"unblock coredns {DNS}", BEN)
    assert blocks(bot) == (["payments"], ["prod-pay"])
    bot.say(f"unblock coredns {DNS}", ANA)
    assert blocks(bot) == ([], [])

    bot.say(f"block coredns {DNS} CVE", ADMIN)
    bot.say(f"unblock coredns {DNS}", ANA)
    assert blocks(bot) == ([None], ["prod-pay", "prod-web"])
    assert [event.by.id for event in bot.audit("refusal")] == [EVE, BEN, ANA]


def test_another_matching_teams_freeze_holds_the_owners_plan(bot):
    bot.cluster("prod-a")
    teams = {"platform": team(), "security": team("CSEC", approvers=[EVE])}
    bot.start(environments={"prod": environment("prod")}, teams=teams)
    bot.release("coredns", DNS_NEXT)
    bot.say("freeze prod pen test", EVE)

    bot.press(bot.card, "Approve")

    assert bot.updates == []


def test_a_blocked_version_is_never_a_step(offered):
    bot, older = offered, "v1.20.4-eksbuild.1"
    bot.release("vpc-cni", older, *CNI[1:3])

    bot.say(f"block cni {CNI[1]} breaks policies")
    assert bot.paths() == {"prod-a": (CNI[0], older, CNI[2])}
    bot.say(f"block cni {older} that too")

    [entry] = bot.view().offered
    [gap] = [note for note in entry.notes if note.code is NoteCode.MINOR_MISSING]
    assert (entry.path, note_text(gap) in text_of(bot.card)) == ((), True)
    assert list(buttons(bot.card)) == ["Details", "Skip this version"]


def test_blocking_what_is_installed_is_news_with_a_way_down(bot):
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    bot.cluster("prod-a", addons={"coredns": DNS_NEXT})
    bot.start(environments={"prod": environment("prod")})

    bot.say(f"block coredns {DNS_NEXT} drops queries")
    assert [entry.trouble for entry in bot.view().offered] == ["blocked"]
    bot.press(bot.ask("addons prod"), "Roll back")
    bot.press(bot.card, "Approve")

    assert bot.updates == [("prod-a", DNS)]


@pytest.mark.emulator
def test_an_alarm_holds_a_step_when_missing_or_firing_and_fails_its_bake(bot):
    alarm = "dns-errors"
    bot.cluster("prod-a")
    bot.start(environments={"prod": environment("prod", alarms=[alarm])})
    bot.release("coredns", DNS_NEXT)

    def turn(state):
        bot.set_alarm(alarm, state)
        bot.minutes(3)

    bot.press(bot.card, "Approve")
    assert bot.reasons("prod-a") == [Code.ALARM_MISSING]
    turn("ALARM")
    assert bot.updates == []
    turn("OK")
    assert len(bot.updates) == 1
    turn("ALARM")

    assert (bot.states(), bot.reasons("prod-a")) == ({"prod-a": "failed"}, [Code.ALARM_FIRED])


@pytest.fixture
def trusted(bot):
    """A person has approved one upgrade of dev-a, and none of dev-b."""
    bot.cluster("dev-a")
    bot.cluster("dev-b", addons={"coredns": DNS_NEXT})
    bot.start(
        environments={
            "dev": environment("dev", auto="patch"),
            "prod": environment("prod", auto="patch"),
        }
    )
    bot.release("coredns", DNS_NEXT)
    assert bot.updates == []
    bot.press(bot.card, "Approve dev (1)")
    bot.minutes(9)
    bot.forget_updates()
    return bot


def test_auto_patch_needs_no_click_once_a_person_has_approved_that_cluster(trusted):
    bot = trusted

    bot.release("coredns", DNS_LATER)
    bot.minutes(9)

    assert bot.updates == [("dev-a", DNS_LATER)]
    assert bot.offers() == {"dev": ["dev-b"]}
    assert [(e.by.id, e.detail) for e in bot.audit("approved")] == [("eksbot", "auto: patch")]


def test_auto_patch_takes_the_patch_whatever_the_track_and_never_the_minor(trusted):
    bot, patch = trusted, "v1.19.7-eksbuild.1"

    bot.release("vpc-cni", patch, CNI[1])
    bot.minutes(12)
    bot.tick(POLL)

    assert bot.updates == [("dev-a", patch)]


def test_auto_patch_waits_for_its_card(trusted):
    bot = trusted
    bot.slack.fail("chat.postMessage", "not_in_channel", times=None)

    bot.release("coredns", DNS_LATER)
    assert bot.updates == []
    bot.slack.heal()
    bot.tick(POLL)

    assert bot.updates == [("dev-a", DNS_LATER)]


def test_trust_does_not_follow_a_cluster_into_another_environment(trusted):
    trusted.eks.clusters[0].tags["env"] = "prod"

    trusted.release("coredns", DNS_LATER)

    assert trusted.updates == []


def test_auto_patch_never_steps_down(trusted):
    trusted.say(f"block coredns {DNS_NEXT} bad")
    trusted.tick(POLL)

    assert [each.plan.rollback for each in trusted.view().plans] == [True]
    assert trusted.updates == []


def test_a_cancelled_auto_patch_is_not_started_again(trusted):
    bot = trusted
    bot.say("freeze wait")
    bot.release("coredns", DNS_LATER)

    bot.press(bot.card, "Cancel")
    bot.say("unfreeze")
    bot.tick(POLL)

    assert bot.updates == []


def test_an_upgrade_that_something_undid_is_said_once_and_not_made_again(trusted):
    bot = trusted
    bot.eks.clusters[0].addons["coredns"].version = DNS

    bot.tick(POLL)
    bot.release("coredns", DNS_LATER)
    [call] = calls(bot)
    assert all(fact in text_of(call) for fact in ("CoreDNS", DNS, "dev-a"))
    assert (on_hold(bot), bot.notes()) == ([("dev-a", "went_back")], [])
    assert bot.updates == []

    bot.press(bot.card, "Approve dev (2)")
    bot.minutes(18)
    bot.release("coredns", "v1.12.5-eksbuild.1")
    assert bot.updates[-1][1] == "v1.12.5-eksbuild.1"


def test_a_patch_that_was_rolled_back_is_not_news_again_for_auto(trusted):
    bot = trusted
    bot.say("rollback dev-a coredns")
    bot.press(bot.card, "Approve")
    cards = len(bot.cards())

    bot.minutes(9)
    bot.tick(POLL)

    assert (len(bot.cards()), bot.updates) == (cards, [("dev-a", DNS)])


def test_an_automatic_patch_has_no_card_of_its_own_until_the_add_on_is_healthy(trusted):
    bot, patch = trusted, "v1.19.7-eksbuild.1"
    addon = bot.eks.clusters[0].addons["vpc-cni"]
    addon.status, addon.issues = "DEGRADED", ["AccessDenied"]

    bot.release("vpc-cni", patch, CNI[1])
    assert {entry.target for entry in bot.view().offered} == {CNI[1]}
    addon.status, addon.issues = "ACTIVE", []
    bot.tick(POLL)

    assert bot.updates == [("dev-a", patch)]
