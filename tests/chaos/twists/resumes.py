"""A failed upgrade is rolled back, and then someone presses Resume on a stale screen."""

from bot.domain.rollout.progress import Button
from tests.chaos.twists.twist import Twist
from tests.support.bot import MINUTE


class LateResumes(Twist):
    """Left to chance, this takes so many presses in a row that few seeds come to it."""

    def set_up(self):
        self._has_happened = False
        [canary] = (cluster for cluster in self.stage.eks.clusters if cluster.name == "prod-a")
        for addon in canary.addons.values():
            addon.outcomes[:2] = ("fail-then-heal", "succeed")

    def on_turn(self):
        resumes = {each.plan.id: each for each in self.people.buttons(Button.RESUME)}
        undo = [each for each in self.people.buttons(Button.ROLL_BACK) if each.plan.id in resumes]
        if undo and not self._has_happened:
            self._roll_back(undo[0])
            self._has_happened = any(
                self.evidence.offers[s.plan].rollback for s in self.evidence.sends
            )
            self.stage.totals["resumes after a rollback"] += self._has_happened
            self.people.press(resumes[undo[0].plan.id], self._approvers(undo[0])[0])
            self.stage.wait(MINUTE, "upgrader")

    def _roll_back(self, button):
        self.people.press(button, self._approvers(button)[0])
        self.stage.wait(MINUTE, "upgrader")
        for each in self.people.buttons(Button.APPROVE):
            for user in self._approvers(each) if each.plan.rollback else ():
                self.people.press(each, user)
        for _ in range(3):
            self.stage.wait(6 * MINUTE, "upgrader")

    def _approvers(self, button):
        return self.evidence.approvers(button.plan.team)
