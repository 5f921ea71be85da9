"""Deploys that change the terms of an environment, also under a plan that is approved."""

from tests.chaos.fleet import draw_rules
from tests.chaos.twists.twist import Twist

_MOST = 2  # Each starts every function afresh, which is slow.
_TERMS = (
    ("approvals",),
    ("rollback_approvals",),
    ("bake",),
    ("grace",),
    ("auto",),
    ("rolls_back",),
    ("after", "soak"),
    ("max_parallel",),
    ("hours",),
)


class Terms(Twist):
    def set_up(self):
        self._done = 0

    def on_turn(self):
        if self._done < _MOST and self.chance(0.2):
            self._done += 1
            change_terms(self.stage, self.random)


def change_terms(stage, random):
    for place in stage.setup.rules:
        drawn = draw_rules(random, place)
        names = [name for together in random.sample(_TERMS, 3) for name in together]
        stage.setup.change(place, **{name: getattr(drawn, name) for name in names})
    stage.setup.deploy()
    stage.count("deploys of other terms", stage.setup.rules)
