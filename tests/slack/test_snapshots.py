"""The one place that pins wording. Other tests assert on states and codes."""

from datetime import timedelta

from bot.app.wording.reasons import explain
from bot.domain.fleet.health import AddonState
from bot.domain.rollout.reasons import Code, Reason
from tests.support.bot import MONDAY


def test_reasons(snapshot):
    state = AddonState("VERSION", "DEGRADED", ("ISSUE",))
    parameters = ("VERSION", ("NAME",), "PLACE", "DETAIL", MONDAY, timedelta(days=3), state)

    snapshot.add("each code", "\n".join(f"{c}: {explain(Reason(c, *parameters))}" for c in Code))

    snapshot.check()
