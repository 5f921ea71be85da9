"""Redeploys that rename a team or an environment. The checks go on using its first name."""

from tests.chaos.twists.twist import Twist
from tests.support.bot import ADMIN, ANA

_MOST = 2  # Each starts every function afresh, which is slow.


class Renames(Twist):
    leaves_things_behind = True

    def set_up(self):
        self._done = 0
        for addon in self.random.choice(self.stage.eks.clusters).addons.values():
            addon.outcomes[0] = "slow"

    def on_turn(self):
        stage = self.stage
        busy = [each.cluster.tags for each in stage.eks.updates if each.status == "InProgress"]
        if self._done == _MOST or not self.chance(0.3 if busy else 0.12):
            return
        self._done += 1
        tags = self.random.choice(busy or [cluster.tags for cluster in stage.eks.clusters])
        renamed = tags[self.random.choice(("env", "env", "team"))]
        renamed = tags["team"] if renamed == "lab" else renamed
        stage.totals["renames during an update"] += bool(busy)
        if self.chance(0.3):
            self._freeze(renamed)
        stage.setup.rename(renamed, f"{renamed}{self._done + 1}")
        stage.setup.deploy()
        kind = "environments" if renamed in stage.setup.more else "teams"
        stage.count(f"{kind} renamed", renamed)
        if self.chance(0.7):
            stage.wait(0, "poller")
            self.people.approve()

    def _freeze(self, renamed):
        """An approver's freeze covers the team alone, so it has to follow both names."""
        environment = renamed if renamed in self.stage.setup.more else "dev"
        self.people.type("freeze", environment, "for the move", self.random.choice((ADMIN, ANA)))
        self.people.brakes.append(("unfreeze", environment))
        self.stage.totals["renames in a freeze"] += 1
