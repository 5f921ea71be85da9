"""Each environment has an alarm, which fires, runs out of data and is deleted."""

from bot.domain.rollout.runs import Phase
from tests.chaos.changes import against
from tests.chaos.twists.twist import Twist


class Alarms(Twist):
    def set_up(self):
        for place in self.stage.setup.rules:
            self.stage.setup.change(place, alarm=f"{place}-errors")
        places = self.evidence.environments.items()
        self._clusters = [name for name, place in places if place]
        self.on_calm()

    def on_turn(self):
        for cluster in self._clusters:
            if self.evidence.alarms[cluster][-1][1] != "OK":
                if self.chance(0.4):
                    self.stage.alarm(cluster, "OK")
            elif self.chance(0.07):
                states = ("ALARM", "INSUFFICIENT_DATA") * 2 + (None,)
                self.stage.alarm(cluster, self.random.choice(states))

    def on_calm(self):
        for cluster in self._clusters:
            self.stage.alarm(cluster, "OK")


def check(evidence):
    def state(cluster, at):
        return next((then for since, then in evidence.alarms[cluster][::-1] if since < at), "OK")

    for send in evidence.sends:
        then = state(send.cluster, send.at)
        if then != "OK" and not evidence.offers[send.plan].rollback:
            yield against(send, f"alarm: it started while the alarm was {then}")
    for (plan, cluster), states in list(evidence.runs.items()):
        done = next((run for _, run in states if run.phase is Phase.DONE), None)
        is_upgrade = done and not evidence.offers[plan].rollback
        if is_upgrade and (then := state(cluster, done.changed_at)) != "OK":
            yield f"alarm: {cluster} ended its bake while the alarm was {then}"
