"""A plan for prod among a few clusters, with whatever a test wants to differ."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.domain.fleet.halts import VersionHalt
from bot.domain.rollout.applied import Locks

from bot.app.assessment import FleetAssessment
from bot.app.situations import Situations
from bot.config.model import Config, Environment, Team
from bot.domain.fleet.clusters import Addon, Cluster, Match
from bot.domain.fleet.controls import Controls
from bot.domain.fleet.health import TOO_FEW_REPLICAS, AddonState
from bot.domain.fleet.policy import Apply, Policy
from bot.domain.fleet.snapshot import Fleet, Heartbeat
from bot.domain.people import Person
from bot.domain.rollout.plans import Plan, Status, Terms, Vote
from bot.domain.rollout.runs import Change, Phase, Run
from bot.domain.rollout.situation import Live, Read
from tests.domain.versions.samples import available, catalogue, v

NOW = datetime(2026, 3, 6, 12, tzinfo=UTC)  # A Friday.
MINUTE, HOUR, DAY = timedelta(minutes=1), timedelta(hours=1), timedelta(days=1)
OLD, NEW, NEWER = v("1.1.0"), v("1.1.1"), v("1.1.2")
ANA, BEN = Person("UANA", "ana"), Person("UBEN", "ben")


def short_of_replicas(version):
    return AddonState(version, "DEGRADED", (TOO_FEW_REPLICAS,))


def denied(version):
    return AddonState(version, "DEGRADED", ("AccessDenied",))


def arn(name):
    return f"arn:aws:eks:eu-west-1:1:cluster/{name}"


def addon(state=OLD, **details):
    state = AddonState(state) if isinstance(state, str) else state
    fields = {"arn": "addon", "status": state.status, "issues": state.issues}
    return Addon("coredns", state.version, **fields | details)


def cluster(name, state=OLD, **details):
    """Its `env` tag is the first word of its name."""
    tags = {"env": name.partition("-")[0]}
    addons = (addon(state, **details),)
    return Cluster(name, arn(name), "1", "eu-west-1", "1.33", "eks.9", tags=tags, addons=addons)


def change(name, path=(NEW,), ill_health=None):
    return Change(arn(name), "addon", None, "1.33", "", OLD, path, ill_health)


A, B = change("prod-a"), change("prod-b")


def run(phase, seen=None, **facts):
    """One that has sent the new version, and last looked an hour ago."""
    seen = AddonState(seen) if isinstance(seen, str) else seen
    known = {"sent": (NEW,), "seen": seen, "seen_at": seen and NOW - HOUR}
    return Run(phase, **known | {"failed": phase is Phase.FAILED} | facts)


def halt(*names, environment="prod", rolled_back=False, at=NOW - MINUTE):
    clusters = tuple(map(arn, names))
    return VersionHalt("other", "coredns", (NEW,), clusters, environment, rolled_back, at, (BEN,))


def plan(changes=(A, B), runs=None, terms=None, **details):
    """Approved by one person two hours ago. `runs` is by cluster name."""
    runs = {c.cluster: (runs or {}).get(c.name, Run()) for c in changes}
    fields = {
        "status": Status.APPROVED,
        "votes": (Vote(ANA, NOW - 2 * HOUR),),
        "approved_at": NOW - 2 * HOUR,
        "expires_at": NOW + DAY,
        "runs": runs,
        "terms": replace(Terms.of(Policy()), **terms or {}),
    }
    made = Plan("plan", "card", "coredns", "team", "prod", Apply.API, 1, tuple(changes), NOW - DAY)
    return replace(made, **fields | details)


def situation(of=None, clusters=(), policy=None, locks=None, others=(), applied=(), **controls):
    """Each of the plan's clusters is polled as healthy on the old version, unless it is given."""
    of = of or plan()
    polled = {c.cluster: cluster(c.name) for c in of.changes} | {c.arn: c for c in clusters}
    environments = {
        "dev": Environment(Match({"env": ("dev",)})),
        "prod": Environment(
            Match({"env": ("prod",)}), Policy(**{"apply": Apply.API} | (policy or {}))
        ),
    }
    config = Config(environments=environments, teams=(Team("team", "C1", approvers=("UANA",)),))
    beats = {
        source: Heartbeat(source, NOW, NOW) for source in ("1/eu-west-1", "catalogue/eu-west-1")
    }
    catalogues = {"eu-west-1": catalogue("coredns", ["1.1.2", "1.1.1", "1.1.0"])}
    fleet = Fleet(tuple(polled.values()), catalogues, beats, Controls(**controls))
    situations = Situations(
        FleetAssessment(fleet, config, NOW), {(last.cluster, last.addon): last for last in applied}
    )
    return replace(situations.of(of, others), locks=Locks(locks or {}))


def live(state=OLD, **found):
    """Every read is done, and finds nothing wrong but what is given."""
    quiet = {
        "cluster": cluster("prod-a", state),
        "available": available(["1.1.1", "1.1.0"]),
    }
    return Live(frozenset(Read), **quiet | found)
