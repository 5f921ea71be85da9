"""What two years of use add to the bytes that every notifier pass reads."""

from datetime import UTC, datetime, timedelta

from benchmarks.results import Results, Row, check
from benchmarks.rig.bench import Bench
from benchmarks.rig.catalogues import generate
from benchmarks.rig.channel import Channel, buttons
from benchmarks.rig.fleets import ADDONS, CHANNEL, USER
from benchmarks.rig.meter import BYTES_READ
from bot.app.jobs import Announce
from bot.app.records.absences import SWEEP_HOUR
from bot.domain.rollout.plans import Plan, Status
from sandbox.demo.catalogue_file import offers
from sandbox.emulator import OWN_ACCOUNT

_FIRST_DAY = datetime(2026, 3, 2, SWEEP_HOUR, tzinfo=UTC)
_A_MONTH, _TWO_YEARS, _A_QUARTER = 4, 104, 13  # In weeks. Each pass is two days later.
_PLACES, _MINOR = ("dev", "prod"), "1.34"
_LASTING, _PASSING = 4, 3  # How many clusters stay throughout, and how many for three weeks.
_MOST_TIMES = 1.5


def measure(_: Bench, results: Results) -> None:
    with _Years() as world:
        world.begin()
        world.live(range(_A_MONTH + 1))
        young = world.bytes_of_an_idle_pass()
        world.live(range(_A_MONTH + 1, _TWO_YEARS + 1))
        old = world.bytes_of_an_idle_pass()
    what = "bytes read by an idle notifier pass, after two years of releases and passing clusters"
    sizes = f"{old / 1000:.1f} KB", f"{young / 1000:.1f} KB, after one month"
    ratio, target = old / young, f"≤ {_MOST_TIMES}× the bytes"
    results.rows.append(Row(what, *sizes, f"{ratio:.2f}×", target, ratio <= _MOST_TIMES))


class _Years(Channel):
    """Each week has a release, which is approved everywhere, and a cluster that replaces another.

    Each quarter the team is renamed, and an account makes way for a new one.
    """

    def __init__(self) -> None:
        super().__init__(_FIRST_DAY - timedelta(hours=1))
        listed = [entry for entry in generate() if entry["addonName"] in ADDONS]
        self.eks.set_catalogue(listed)
        self._newest = {name: by_minor[_MINOR][-1] for name, by_minor in offers(listed).items()}

    def begin(self) -> None:
        for number in range(_LASTING):
            self._add(f"lasting-{number}", _PLACES[number % 2], OWN_ACCOUNT)
        for week in range(-_PASSING, 0):
            self._add(f"passing-{week}", "dev", OWN_ACCOUNT)
        self._reorganize(0)

    def live(self, weeks: range) -> None:
        for week in weeks:
            # The clock stops in one sweep a week, so what is gone lingers longer than in real use.
            self.clock.advance(
                (_FIRST_DAY + timedelta(weeks=week) - self.clock.now()).total_seconds()
            )
            self._delete(f"passing-{week - _PASSING}")
            if week % _A_QUARTER == _A_QUARTER // 2:
                self._delete("guest")
                self._reorganize(week)
            self._release(ADDONS[week % len(ADDONS)], week)
        self.check_all_went_well()

    def bytes_of_an_idle_pass(self) -> int:
        """The pass that ends each cycle."""
        self.tick(timedelta(days=2, hours=2).total_seconds())
        self.tick(900)  # A card's plans are archived in the cycle after it.
        self.deployment.wiring().ctx.queues.send(Announce(closed_cycle=self.clock.now()))
        calls = len(self.slack.calls)
        self.meter.reset()
        self.deployment.drain()
        check(len(self.slack.calls) == calls and not self.meter.written, "the pass was not idle")
        return self.meter.counts[BYTES_READ]

    def _add(self, name: str, place: str, account: str) -> None:
        tags, addons = {"env": place}, dict(self._newest)
        self.eks.add_cluster(name, account=account, kubernetes=_MINOR, tags=tags, addons=addons)

    def _delete(self, name: str) -> None:
        self.eks.delete_cluster(next(c for c in self.eks.clusters if c.name == name))

    def _reorganize(self, week: int) -> None:
        account = str(10**11 + week)
        self._add("guest", "prod", account)
        policy = {"apply": "api", "max_parallel": 10, "bake": "0m"}
        self.start(
            {
                "accounts": [OWN_ACCOUNT, account],
                "advisories": "off",
                "environments": {p: {"match": {"tags": {"env": p}}, **policy} for p in _PLACES},
                "teams": {
                    f"team-{week}": {"channel": CHANNEL, "approvers": USER, "addons": ADDONS}
                },
            }
        )

    def _release(self, addon: str, week: int) -> None:
        line, told = self._newest[addon].rsplit(".", 2)[0], len(self.slack.messages())
        self._newest[addon] = version = f"{line}.{100 + week}-eksbuild.1"
        self.eks.release(addon, version, [_MINOR])
        self.tick()
        for message in self.slack.messages()[told:]:
            for button in buttons(message, "Approve"):
                self.press(message, button)
        self._add(f"passing-{week}", "dev", OWN_ACCOUNT)  # It is read when the rollout ends.
        store = self.deployment.wiring().ctx.store
        for _ in range(20):
            if not any(plan.status is Status.APPROVED for plan in store.all(Plan)):
                break
            self.clock.advance(330)
            self.deployment.fire("upgrader")
        running = {cluster.addons[addon].version for cluster in self.eks.clusters}
        check(running == {version}, f"the release of week {week} did not reach every cluster")
