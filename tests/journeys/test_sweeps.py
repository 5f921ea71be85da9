"""What is gone leaves the partitions that are read. What is only unread, or put back, does not."""

from contextlib import nullcontext

import pytest
from msgspec.structs import replace

from bot.app.announce.alerts import Alerted
from bot.app.announce.freezes import AnnouncedFreezes
from bot.app.answer.status import ask_status
from bot.app.ports import Delete
from bot.app.records.calls import Calls
from bot.app.records.checkpoints import Checkpoint
from bot.app.records.facts import FactsChunk, FactsHeartbeat
from bot.app.records.fleet import ClusterChunk, OrganizationAccounts
from bot.app.records.images import ImageHeartbeat
from bot.app.records.outbox import OutboxMessage
from bot.app.records.teams import TeamMemory
from bot.domain.fleet.controls import Controls
from bot.domain.fleet.holds import Cause, Hold, Incident
from bot.domain.fleet.snapshot import Heartbeat
from bot.domain.news.announced import AnnouncedVersions
from bot.domain.news.cards import Card
from bot.domain.pins.index import PinIndex
from bot.domain.readiness.facts import RegionFacts
from bot.domain.rollout.locks import Locks
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.runs import Run
from bot.domain.versions.catalogue import Catalogue
from bot.domain.versions.image_repositories import ImageRepository
from sandbox.emulator import OWN_ACCOUNT
from sandbox.services.server import Response
from tests.journeys.test_budgets import stored_items
from tests.support.bot import (
    CHANNEL,
    CNI,
    DAY,
    DNS,
    DNS_LATER,
    DNS_NEXT,
    HOUR,
    MINORS,
    POLL,
    environment,
    team,
)
from tests.support.damage import damaged
from tests.support.rollouts import degrade, heal
from tests.support.trouble import calls, on_hold

GUEST, FAR = "111111111111", "eu-west-1"
WHOLE = {
    "accounts": [OWN_ACCOUNT, GUEST],
    "regions": ["us-east-1", FAR],
    "environments": {"prod": environment("prod", max_parallel=2)},
}
MISTAKES = {
    "account": {"accounts": [OWN_ACCOUNT]},
    "region": {"regions": ["us-east-1"]},
    "team": {"teams": {"other": team("COTHER", match={"names": ["none"]})}},
}


@pytest.fixture
def offered(bot):
    """The one cluster, in another account and region, has an open card."""
    bot.cluster("prod-far", account=GUEST, region=FAR)
    bot.start(**WHOLE)
    bot.release("coredns", DNS_NEXT)
    return bot


@pytest.fixture
def upgraded(offered):
    offered.press(offered.card, "Approve prod")
    offered.minutes(12)
    assert len(offered.store.all(Run)) == 1
    return offered


def sweep_for_weeks(bot, weeks=1):
    bot.sweep()
    for _ in range(weeks):
        bot.sweep(after_days=8)


@pytest.mark.parametrize("gone", ["cluster", "add-on", "add-on, and put back"])
def test_what_eksbot_did_to_something_that_is_gone_is_archived_after_a_week(upgraded, gone):
    bot, [cluster], [run] = upgraded, upgraded.eks.clusters, upgraded.store.all(Run)
    if gone == "cluster":
        bot.eks.delete_cluster(cluster)
    elif gone == "add-on":
        del cluster.addons["coredns"]
    else:
        cluster.install("coredns", DNS_NEXT)

    for wait in (POLL, 4 * DAY, POLL, POLL):
        bot.tick(wait)
    assert bot.store.all(Plan) == []  # A run stays for as long as its plan does.

    bot.sweep()
    bot.sweep(after_days=6)
    assert bot.store.all(Run) == [run]
    bot.sweep(after_days=2)

    assert bot.store.all(Run) == []
    key = ("coredns", f"{GUEST}/{FAR}", cluster.name, run.plan)
    assert bot.store.get(Run, *key, archived=True) == run


@pytest.mark.parametrize("unread", ["ListClusters", "ListAddons", "DescribeAddon", "its item"])
def test_what_cannot_be_read_is_never_swept(upgraded, unread):
    bot, runs = upgraded, upgraded.store.all(Run)
    if unread == "its item":
        bot.store.commit(*map(Delete, bot.store.all(ClusterChunk)))
        bot.eks.denied.add(GUEST)
    else:
        bot.eks.fail(unread, "denied", times=None)
    sources = [beat.source for beat in bot.store.all(Heartbeat)]

    sweep_for_weeks(bot)

    assert bot.store.all(Run) == runs
    assert [beat.source for beat in bot.store.all(Heartbeat)] == sources


def test_no_account_is_swept_while_the_organization_cannot_be_listed(upgraded):
    bot, chunks = upgraded, upgraded.store.all(ClusterChunk)
    bot.store.commit(roster := OrganizationAccounts((GUEST,)))
    bot.aws.add("organizations", lambda _: Response.json({"__type": "AccessDeniedException"}, 400))
    bot.configure(**WHOLE | {"accounts": "organization"})

    with damaged(bot, roster):
        sweep_for_weeks(bot)

    assert (bot.store.all(ClusterChunk), len(bot.store.all(Run))) == (chunks, 1)


def test_a_removed_account_and_region_leave_nothing_in_what_is_read(upgraded):
    bot, kinds = upgraded, (Heartbeat, ClusterChunk, Catalogue, Run, Locks)
    kinds += (FactsHeartbeat, FactsChunk, RegionFacts, Checkpoint)
    bot.store.commit(Checkpoint(f"{GUEST}/{FAR}", "part", bot.clock.now(), bot.clock.now()))

    def traces():
        stored = (record for kind in kinds for record in bot.store.all(kind))
        return {type(each) for each in stored if FAR in repr(each) or GUEST in repr(each)}

    assert traces() == set(kinds) - {Locks}
    bot.configure(**WHOLE | MISTAKES["account"] | MISTAKES["region"])
    sweep_for_weeks(bot, 3)

    assert traces() == set()
    assert bot.store.all(Card) == bot.store.all(AnnouncedVersions) == []
    assert bot.store.get(Catalogue, FAR, archived=True)
    assert bot.store.get(Catalogue, "us-east-1")


def test_a_step_in_a_removed_account_keeps_its_records_until_its_plan_ends(offered):
    bot = offered
    bot.press(bot.card, "Approve prod")
    bot.configure(**WHOLE | MISTAKES["account"])
    bot.eks.denied.add(GUEST)

    sweep_for_weeks(bot)
    assert (len(bot.store.all(Run)), len(bot.store.get(Locks).held)) == (1, 1)
    sweep_for_weeks(bot, 5)

    assert (bot.store.all(Run), bot.store.get(Locks).held) == ([], ())


@pytest.mark.parametrize("channel", ["open", "archived"])
def test_a_renamed_team_leaves_nothing_under_its_old_name(offered, channel):
    bot, kinds = offered, (TeamMemory, Alerted, AnnouncedFreezes, AnnouncedVersions)
    kinds += (Card, Plan, OutboxMessage)

    def traces():
        return {kind for kind in kinds if "'platform'" in repr(bot.store.all(kind))}

    bot.ask("freeze 1h for a release")
    assert traces() == set(kinds)
    bot.slack.channels[CHANNEL].archived = channel == "archived"
    bot.configure(**WHOLE, teams={"core": team("CCORE")})
    bot.tick(POLL)
    bot.tick(POLL)
    assert ask_status(bot.deployment.wiring().ctx).undelivered == ()

    sweep_for_weeks(bot, 3)

    assert traces() == set()
    assert [memory.team for memory in bot.store.all(TeamMemory)] == ["core"]


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_removal_that_is_undone_loses_no_offer_and_repeats_nothing(offered, mistake):
    bot = offered
    bot.release("vpc-cni", CNI[1])
    bot.press(bot.card, "Skip this version")
    bot.tick(4 * DAY)  # By now a card that is not open would be closed for good.
    [card, _], told = bot.cards(), bot.slack.count("chat.postMessage")

    bot.configure(**WHOLE | MISTAKES[mistake])
    bot.sweep()
    assert bot.offers(card) == {}
    bot.eks.release("kube-proxy", "v1.33.2-eksbuild.1", MINORS)
    bot.configure(**WHOLE)
    bot.tick(HOUR)

    assert bot.offers(card) == {"prod": ["prod-far"]}
    assert [bot.view(each).card.addon for each in bot.cards()[2:]] == ["kube-proxy"]
    # The release that came meanwhile, and the other team's greeting.
    assert bot.slack.count("chat.postMessage") - told == 1 + (mistake == "team")


def test_the_week_starts_again_for_what_was_put_back_in_between(upgraded):
    bot = upgraded
    for settings in (MISTAKES["account"], {}, MISTAKES["account"]):
        bot.configure(**WHOLE | settings)
        bot.sweep(after_days=4)

    assert bot.store.all(ClusterChunk)


def test_repositories_that_are_no_longer_configured_are_deleted(bot):
    bot.github.add_repository("acme/infra", {"main.tf": b""})
    pulls = {"prod": environment("prod", apply="pull-request", repository="acme/infra", paths="**")}
    kept = {"vpc-cni": "eks/amazon-k8s-cni"}
    bot.start(images=kept | {"coredns": "eks-distro/coredns/coredns"}, environments=pulls)
    kinds = (ImageRepository, ImageHeartbeat, PinIndex)
    bot.sweep()
    assert [len(bot.store.all(kind)) for kind in kinds] == [2, 2, 1]

    bot.configure(images=kept)
    sweep_for_weeks(bot)

    assert [len(bot.store.all(kind)) for kind in kinds] == [1, 1, 0]


def test_a_hold_and_a_withdrawn_release_stay_while_any_cluster_may_need_them(offered):
    bot, [cluster] = offered, offered.eks.clusters
    deleted = cluster.arn.replace(cluster.name, "deleted")
    bot.store.commit(Hold("coredns", DNS_NEXT, (Incident(Cause.FAILED, deleted, bot.clock.now()),)))
    bot.ask("freeze 1h for a release")
    bot.ask(f"block coredns {DNS} it drops queries")
    bot.eks.withdraw("coredns", DNS)
    bot.tick(POLL)

    def kept():
        controls, catalogue = bot.store.get(Controls), bot.store.get(Catalogue, FAR)
        counts = map(len, (bot.store.all(Hold), controls.freezes, controls.blocks))
        return (*counts, bool(catalogue.release("coredns", DNS)))

    bot.configure(**WHOLE | MISTAKES["account"])
    bot.sweep(after_days=400)
    assert kept() == (1, 0, 1, True)

    bot.configure(**WHOLE)
    cluster.addons["coredns"].version = "v1.13.0-eksbuild.1"
    bot.eks.release("coredns", "v1.13.0-eksbuild.1", MINORS)
    bot.sweep(after_days=1)
    bot.sweep(after_days=1)
    assert kept() == (0, 0, 1, False)


@pytest.fixture
def left_behind(upgraded):
    """The version broke the cluster, which has since moved past it."""
    bot, addon = upgraded, upgraded.eks.clusters[0].addons["coredns"]
    degrade(addon)
    bot.tick(POLL)
    heal(addon)
    addon.version = DNS_LATER
    bot.release("coredns", DNS_LATER)
    assert (on_hold(bot), len(calls(bot))) == ([("prod-far", "unhealthy")], 1)
    return bot


def test_a_hold_and_its_calls_are_archived_half_a_year_after_the_fleet_has_moved_on(left_behind):
    bot = left_behind
    bot.sweep(after_days=10)
    bot.sweep(after_days=160)
    [hold], [_] = bot.store.all(Hold), bot.store.all(Calls)

    bot.sweep(after_days=10)
    bot.tick(POLL)

    assert bot.store.all(Hold) == bot.store.all(Calls) == []
    assert bot.store.get(Hold, "coredns", DNS_NEXT, archived=True) == hold
    assert len(calls(bot)) == 1


@pytest.mark.parametrize("why", ["a cluster below it", "an unseen account", "an unreadable hold"])
def test_an_old_hold_and_its_calls_stay_while_they_may_be_needed(left_behind, why):
    bot, [hold] = left_behind, left_behind.store.all(Hold)
    if why == "a cluster below it":
        bot.cluster("prod-old")
    elif why == "an unseen account":
        bot.eks.denied.add(unseen := "222222222222")
        bot.configure(**WHOLE | {"accounts": [*WHOLE["accounts"], unseen]})

    with damaged(bot, hold) if why == "an unreadable hold" else nullcontext():
        bot.sweep(after_days=200)
        bot.sweep(after_days=8)
    bot.tick(2 * HOUR)

    assert (bot.store.all(Hold), len(bot.store.all(Calls)), len(calls(bot))) == ([hold], 1, 1)


def test_only_a_clusters_last_upgrade_is_kept_and_its_way_back_with_it(upgraded):
    bot, versions = upgraded, [f"v1.12.4-eksbuild.{build}" for build in range(3, 7)]
    for version in versions:
        bot.release("coredns", version)
        bot.press(bot.card, "Approve prod")
        bot.minutes(12)

    sweep_for_weeks(bot, 3)

    assert sorted(run.change.target for run in bot.store.all(Run)) == versions[-1:]
    bot.say("rollback prod coredns")
    assert bot.paths() == {"prod-far": (versions[-1], versions[-2])}


def test_a_sweep_that_finds_nothing_writes_only_heartbeats(upgraded):
    upgraded.sweep()
    before = stored_items(upgraded)

    upgraded.tick(POLL)

    written = (key for key, item in stored_items(upgraded).items() if item != before.get(key))
    assert {key.partition("#")[0] for key in written} == {"beat"}


def test_a_large_sweep_stops_in_time_and_goes_on_in_the_next_round(upgraded):
    bot, unhurried, [run] = upgraded, upgraded.aws.services["dynamodb"], upgraded.store.all(Run)
    for number in range(120):
        arn = f"arn:aws:eks:{FAR}:{GUEST}:cluster/gone-{number}"
        change = replace(run.change, cluster=arn, addon_arn=arn)
        bot.store.commit(replace(run, plan=f"plan-{number}", change=change, rev=0))
    bot.sweep()

    def slowly(call):
        bot.clock.advance(0.4 if call.model.name == "TransactWriteItems" else 0)
        return unhurried(call)

    bot.aws.services["dynamodb"] = slowly
    bot.configure(**WHOLE)  # New functions, with new clients.
    bot.sweep(after_days=8)
    assert 1 < len(bot.store.all(Run)) < 120
    bot.tick(POLL)

    assert bot.store.all(Run) == [run]
