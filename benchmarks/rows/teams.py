"""What many teams cost a notifier pass that has nothing to do, and the pass after a vote."""

import time
from datetime import UTC, datetime
from itertools import cycle

from msgspec.structs import replace

from benchmarks.results import Results, Row, at_most, check, side_by_side
from benchmarks.rig.bench import Bench
from benchmarks.rig.channel import Channel, buttons
from benchmarks.rig.fleets import LARGE, TYPICAL, Shape
from benchmarks.rig.meter import BYTES_READ
from sandbox.events import schedule_event

_TEAMS = 200
_VOTERS = [f"U{number:08}" for number in range(13)]
_PLACES = ("dev", "staging", "prod", "prod", "prod")
_ADDONS = {
    "coredns": "v1.99.0",
    "kube-proxy": "v1.33.99",
    "vpc-cni": "v1.99.0",
}  # Above all others.


def measure(bench: Bench, results: Results) -> None:
    start = datetime(2026, 3, 2, tzinfo=UTC)
    with Channel(start) as many, Channel(start) as one, Channel(start) as small:
        _with_open_cards(many, bench, replace(LARGE, teams=_TEAMS))
        _with_open_cards(one, bench, LARGE)
        _with_open_cards(small, bench, replace(TYPICAL, teams=2))
        size, its_size = _bytes_after_vote(many), _bytes_after_vote(small)
        for world in (many, one, small):
            world.meter.is_on = False
        whole, one_team = side_by_side(15, lambda: _idle_pass(many), lambda: _idle_pass(one))
        # The first voter has voted, and the last would decide.
        voters, its_voters = iter(_VOTERS[1:]), iter(_VOTERS[1:])
        narrowed, two_teams = side_by_side(
            len(_VOTERS) - 2,
            lambda: _after_vote(many, next(voters)),
            lambda: _after_vote(small, next(its_voters)),
        )
    fleet = f"{LARGE.clusters:,} clusters in {_TEAMS} teams"
    vote, beside = f"the pass after one vote, {fleet}", f"{TYPICAL.clusters} clusters in 2 teams"
    idle = f"an idle notifier pass, {fleet} with open cards"
    results.rows += [
        at_most(f"{vote}: CPU", narrowed, beside, two_teams, 3),
        Row(
            f"{vote}: bytes read",
            f"{size / 1000:.0f} KB",
            f"{its_size / 1000:.0f} KB, {beside}",
            f"{size / its_size:.2f}×",
        ),
        at_most(f"{idle}: CPU", whole, "the same clusters in one team", one_team, 3),
    ]


def _with_open_cards(world: Channel, bench: Bench, shape: Shape) -> None:
    """Each team has clusters in every environment, and in at least five scopes."""
    clusters, teams = shape.clusters, shape.teams
    world.eks.set_catalogue(bench.catalogue)
    installed = {name: f"{release}-eksbuild.1" for name, release in _ADDONS.items()}
    for name, version in installed.items():
        world.eks.release(name, version, ["1.33"])
    for number, (account, region) in zip(range(clusters), cycle(shape.scopes)):
        tags = {"env": _PLACES[number % len(_PLACES)], "team": str(number * teams // clusters)}
        world.eks.add_cluster(
            f"c-{number}",
            account=account,
            region=region,
            kubernetes="1.33",
            tags=tags,
            addons=installed,
        )
    for voter in _VOTERS:
        world.slack.add_user(voter, voter.lower())
    soaks = {"staging": {"after": "dev", "soak": "1d"}, "prod": {"after": "staging", "soak": "1d"}}
    world.start(
        {
            "accounts": shape.accounts,
            "regions": shape.regions,
            "environments": {
                name: {
                    "match": {"tags": {"env": name}},
                    "apply": "api",
                    "approvals": len(_VOTERS),
                    **soaks.get(name, {}),
                }
                for name in _PLACES
            },
            "teams": {
                f"t{n}": {
                    "channel": f"C{n:08}",
                    "approvers": _VOTERS,
                    "match": {"tags": {"team": str(n)}},
                }
                for n in range(teams)
            },
        }
    )
    world.eks.release("coredns", "v1.99.0-eksbuild.2", ["1.33"])
    world.tick(900)
    check(len(world.cards()) == teams, "not every team has its card")
    world.check_all_went_well()


def _idle_pass(world: Channel) -> float:
    calls, began = len(world.slack.calls), time.process_time()
    world.deployment.invoke("notifier", schedule_event(world.clock.now()))
    seconds = time.process_time() - began
    check(len(world.slack.calls) == calls, "the pass had something to do")
    return seconds


def _after_vote(world: Channel, voter: str) -> float:
    """Its wake-up narrows the pass to the voter's team."""
    card = world.cards()[0]
    edits, replies = card.edits, len(card.replies)
    world.deployment.drain()
    world.request(world.press_request(card, buttons(card, "Approve dev")[0], voter))
    world.meter.reset()
    began = time.process_time()
    world.deployment.deliver_one("notifier")
    seconds = time.process_time() - began
    check((card.edits, len(card.replies)) == (edits + 1, replies + 1), "the vote was not shown")
    return seconds


def _bytes_after_vote(world: Channel) -> int:
    _after_vote(world, _VOTERS[0])
    return world.meter.counts[BYTES_READ]
