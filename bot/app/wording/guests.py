"""What a guest is told in place of what is not theirs to see."""

from collections.abc import Iterable

from bot.app.wording.phrases import some

OTHER_CLUSTER = "another team's cluster"
OTHER_ACCOUNT = "another account"
OTHER_SOURCE = "another account, region or cluster"
MAY_HAVE_CLUSTERS = "so clusters of this team may be missing; /eks status names it to a member"
NOT_SHOWN = "not shown in an answer about one team"


def only_in_a_channel(doubt: str | None) -> str:
    """`doubt` is why Slack did not say who is a guest."""
    return _limit(doubt, "only in a team's channel, and only about that team")


def only_about(teams: Iterable[str], doubt: str | None) -> str:
    return _limit(doubt, f"here only about {some(teams)}")


def _limit(doubt: str | None, limit: str) -> str:
    if doubt is None:
        return f"Guests are answered {limit}."
    return (
        f"eksbot cannot tell whether you are a guest ({doubt}), so you are answered {limit}. "
        "Approvers and admins are answered anywhere."
    )
