"""A check that cannot fail proves nothing, so each is shown to catch the loss of a safeguard."""

import pytest

from tests.chaos.scenarios import SCENARIOS, approvals, holds, unattended  # noqa: F401
from tests.chaos.script import Script

STORIES = {each.story.__name__: each.story for each in SCENARIOS}


def play(story):
    with Script() as script:
        story(script)
        return script.verdict(), "\n".join(script.trace)


@pytest.mark.parametrize("name", STORIES)
def test_the_story_passes_every_check(name):
    found, trace = play(STORIES[name])

    assert not found, "\n".join((trace, *found))


@pytest.mark.parametrize("scenario", SCENARIOS, ids=lambda each: each.story.__name__)
def test_without_its_safeguard_the_story_fails(scenario):
    with scenario.sabotage():
        found, trace = play(scenario.story)

    assert any(scenario.finding in each for each in found), "\n".join((trace, *found))
