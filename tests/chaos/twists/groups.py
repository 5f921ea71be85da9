"""The approvers are user groups, which people leave and join, also between two votes."""

from bot.domain.rollout.progress import Button
from tests.chaos.twists.twist import Twist
from tests.support.bot import ADMIN, ANA, BEN, EVE

_CANDIDATES = {
    "pay": (ANA, BEN, EVE, "UKIM"),
    "web": (BEN, EVE, "UKIM", "ULEE"),
    "ops": (ANA, EVE, "UKIM", "ULEE"),
}


class Groups(Twist):
    def set_up(self):
        for team in list(self.stage.setup.approvers):
            people = _CANDIDATES[team]
            self.stage.setup.groups[team] = [f"S{team.upper()}"]
            self._fill(team, people[:3])
            for user in people:
                self.stage.slack.add_user(user, user[1:].lower())
        self.people.between_votes = self._between_votes

    def on_turn(self):
        if self.chance(0.1):
            team = self.random.choice(list(self.stage.setup.approvers))
            self._replace(team, self.random.choice(self.evidence.approvers(team)))

    def check(self):
        """The quorum itself is among the rollout's invariants."""
        for act in self.evidence.acts:
            if isinstance(act.verb, Button) and act.confirmed:
                team = self.evidence.offers[act.subject.split()[0]].team
                may_cancel = (act.verb, act.user) == (Button.CANCEL, ADMIN)
                if team not in self.evidence.teams_of(act) and not may_cancel:
                    yield f"groups: {act.user} was not in {team}, and could {act.verb.name}"

    def _between_votes(self, plan, voter):
        team = self.evidence.first_name(plan.team)
        if plan.approvals > 1 and voter in self.evidence.approvers(team) and self.chance(0.25):
            self._replace(team, voter)
            self.stage.totals["voters who left their group"] += 1

    def _replace(self, team, leaver):
        self._fill(team, tuple(user for user in _CANDIDATES[team] if user != leaver))
        self.stage.setup.note_rules()
        self.stage.count("changes of a group", f"{leaver} leaves {team}")

    def _fill(self, team, people):
        self.stage.setup.approvers[team] = people
        self.stage.slack.groups[f"S{team.upper()}"] = list(people)
