"""A stage on which nothing is left to chance: only the faults and events that a test asks for."""

from bot.domain.rollout.progress import Button
from tests.chaos import leftovers
from tests.chaos.fleet import Setup, add_cluster
from tests.chaos.people import People
from tests.chaos.stage import Stage
from tests.chaos.story import judge
from tests.support.bot import DNS, DNS_NEXT, MINORS, MINUTE, POLL


class Script(Stage):
    def __init__(self):
        super().__init__(seed=0, real_gap=True)
        self.weather.calm = True
        self.people, self.checks = People(self), []

    def build(self, names, addons=None, **rules):
        """`web/prod-b` is the web team's, and the others are pay's. `rules` go by environment."""
        for each in names.split():
            owner, _, name = each.rpartition("/")
            add_cluster(self, name, owner or "pay", addons=addons or {"coredns": DNS})
        self.evidence.note_catalogue()
        self.setup = Setup(self, rules)

    def open(self):
        """Deploys, and lets the first poll take the fleet in."""
        for cluster, place in self.evidence.environments.items():
            if place and self.setup.rules[place].alarm:
                self.alarm(cluster, "OK")
        self.setup.deploy()
        self.wait(0, "poller")

    def begin(self, names, **rules):
        """A fleet, and a card for the next CoreDNS."""
        self.build(names, **rules)
        self.open()
        self.publish(DNS_NEXT)

    def publish(self, version, addon="coredns"):
        self.eks.release(addon, version, MINORS)
        self.evidence.note_catalogue()
        self.poll()

    def redeploy(self, place, **terms):
        self.setup.change(place, **terms)
        self.setup.deploy()

    def poll(self, after=POLL):
        self.wait(after, "poller")

    def poll_alone(self):
        """The poll is stored, and the notifier has not yet heard of it."""
        self.schedule("poller")
        self.mail.drain(only="poller")

    def run(self, ticks=3):
        """Three ticks are enough for one step and its bake."""
        for _ in range(ticks):
            self.wait(3 * MINUTE, "upgrader")

    def button(self, kind, cluster, rollback=False):
        """The newest that is about this cluster."""
        return [
            each
            for each in self.people.buttons(kind)
            if each.plan.rollback == rollback and any(c.name == cluster for c in each.plan.changes)
        ][-1]

    def push(self, kind, cluster, rollback=False, approver=0):
        found = self.button(kind, cluster, rollback)
        return self.people.press(found, self.evidence.approvers(found.plan.team)[approver])

    def approve(self, cluster, rollback=False):
        """It wakes the upgrader, which takes the first step at once if it may."""
        self.push(Button.APPROVE, cluster, rollback)
        self.mail.drain()

    def approve_frozen(self, cluster):
        self.people.type("freeze", self.evidence.environments[cluster], "for now")
        self.approve(cluster)

    def unfreeze(self, place):
        self.people.type("unfreeze", place)

    def dns(self, cluster):
        self.eks.settle()
        return self.addon(cluster, "coredns")

    def by_hand(self, cluster, version):
        self.people.set(self.find(cluster), self.dns(cluster), "version", version)

    def degrade(self, cluster, issue="AccessDenied"):
        addon = self.dns(cluster)
        addon.status, addon.issues = "DEGRADED", [issue]

    def heal(self, cluster):
        addon = self.dns(cluster)
        addon.status, addon.issues = "ACTIVE", []

    def fault(self, function, operation, fault):
        self.weather.scripted[function, operation] = fault

    def just_before(self, function, operation, happen):
        """The function is paused at its next such request, while this happens."""
        self.fault(function, operation, "overlap before")
        self.meanwhile = happen

    def verdict(self):
        """Lets eksbot catch up, and gives all that the checks find."""
        assert not self.weather.scripted, "the story never came to one of its faults"
        self.run(6)
        self.poll()
        own = (why for check in self.checks for why in check())
        return [*judge(self), *leftovers.check(self), *own]
