"""Fixed stories. Each passes every check, and fails a named one once a safeguard is taken out."""

from functools import partial

from msgspec import Struct

SCENARIOS = []


class Scenario(Struct, frozen=True):
    story: object  # Plays on a `Script`.
    sabotage: object  # Gives the patch that takes the safeguard out.
    finding: str  # What the checks must then say.


def caught_as(finding, sabotage, *arguments):
    def register(story):
        SCENARIOS.append(Scenario(story, partial(sabotage, *arguments), finding))
        return story

    return register
