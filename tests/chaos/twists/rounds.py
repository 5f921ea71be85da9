"""People ask for all add-ons on one card. They must go in order, and stop at a failure."""

from bot.domain.rollout.runs import Phase
from tests.chaos.changes import against
from tests.chaos.twists.twist import Twist
from tests.support.invariants import stops

_ORDER = ("vpc-cni", "coredns")


class Rounds(Twist):
    def set_up(self):
        """The fleet is behind when first seen, so that even the first round has both add-ons."""
        for _ in range(3):
            self.history.move_on(20)
        self.evidence.start_over()
        for cluster in self.stage.eks.clusters:
            if self.chance(0.3):
                self.random.choice(list(cluster.addons.values())).outcomes[0] = "fail"

    def on_news(self):
        if self.chance(0.8):
            self.people.type("upgrade", self.random.choice(("all", "all", "dev", "prod")), "all")
            self.stage.mail.drain()


def check(stage):
    """Rule 9. A plan that was drawn up again, and approved only later, is a round of its own."""
    evidence = stage.evidence
    for send in (each for each in evidence.intents if evidence.offers[each.plan].round):
        stage.totals["steps of rounds"] += 1
        votes = evidence.votes(send.plan, send.decided)
        together = set.intersection(*({*vote.subject.split()} for vote in votes)) if votes else ()
        for id in (id for id in sorted(together) if id != send.plan):
            other, plan = evidence.offers[id], evidence.plan_at(id, send.began)
            if not plan.approved_at:
                continue
            if send.cluster in other.routes and _ORDER.index(other.addon) < _ORDER.index(
                send.addon
            ):
                stage.totals["steps that followed in a round"] += 1
                run = evidence.run_at(id, send.cluster, send.decided)
                if not run or run.phase is not Phase.DONE:
                    yield against(send, f"round: {other.addon} was not done there")
            if plan.ending:
                yield against(send, f"round: the plan for {other.addon} had ended")
            for each in evidence.incidents:
                is_its = each.addon == other.addon and each.version in other.versions
                if (
                    is_its
                    and each.stored_at < send.decided
                    and stops(evidence, each, id, send.decided)
                ):
                    yield against(send, f"round: a hold had been stored with {each}")
