"""GitHub's refusals, as errors that say what to do."""

from datetime import UTC, datetime, timedelta

from msgspec import Struct

from bot.adapters.github.transport import GitHubReply
from bot.app.advance.forge import RateLimited
from bot.app.ports import Rejected, Unavailable

PERMISSIONS = "read and write access to Contents and Pull requests"
_LEAST_WAIT = 60  # GitHub's advice where it names no time.
_LONGEST_WAIT = 3600  # The primary limit's whole window.


class Denied(Rejected):
    """A refusal with its status, for callers to whom some are no failure."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class _Detail(Struct, frozen=True):
    message: str = ""


class _Complaint(Struct, frozen=True):
    message: str = ""
    errors: tuple[_Detail | str, ...] = ()


def failure(reply: GitHubReply, repository: str, token: str, now: datetime) -> Unavailable | Denied:
    said = _words(reply).replace(token, "…")[:300].rstrip(".") or f"HTTP {reply.status}"
    if limited := _rate_limit(reply, said, now):
        return limited
    match reply.status:
        case 401:
            message = (
                f"GitHub refused eksbot's credentials ({said}). They may have expired or been "
                "revoked: put new ones in eksbot's GitHub secret in Secrets Manager."
            )
        case 403:
            message = (
                f"GitHub denied eksbot access to {repository} ({said}). Give its token or app "
                f"{PERMISSIONS} there, and authorize a token for single sign-on if you use that."
            )
        case 404:
            # GitHub also answers 404 where a private repository, or a write, is not allowed.
            message = (
                f"GitHub cannot find {repository}, or what eksbot asked of it. Check `repository` "
                f"in eksbot.yaml, and that eksbot's token or app has {PERMISSIONS} there."
            )
        case status if status >= 500 or status == 408:
            return Unavailable(f"GitHub is failing (HTTP {status}). This usually passes by itself.")
        case _:
            message = (
                f"GitHub refused a request to {repository} ({said}). Check that the repository's "
                "rules let eksbot create eksbot/* branches and pull requests. For a rule on commit "
                "messages, set `commit_title`."
            )
    return Denied(message, reply.status)


def _rate_limit(reply: GitHubReply, said: str, now: datetime) -> RateLimited | None:
    spent = reply.headers.get("x-ratelimit-remaining") == "0"
    after = _number(reply, "retry-after")
    told = spent or after is not None or "rate limit" in said.lower()
    if reply.status != 429 and not (reply.status == 403 and told):
        return None
    waits = [] if after is None else [float(after)]
    if spent and (reset := _number(reply, "x-ratelimit-reset")):
        waits.append(reset - now.timestamp())
    wait = max((wait for wait in waits if wait > 0), default=_LEAST_WAIT)
    retry_at = now + timedelta(seconds=min(wait, _LONGEST_WAIT))
    return RateLimited(
        f"GitHub's {'hourly' if spent else 'secondary'} rate limit holds eksbot back until "
        f"{retry_at.astimezone(UTC):%H:%M} UTC. If this happens often, narrow `paths` or give "
        "eksbot a GitHub App of its own.",
        retry_at,
    )


def _number(reply: GitHubReply, header: str) -> int | None:
    value = reply.headers.get(header, "")
    return int(value) if value.isdecimal() and len(value) < 20 else None


def _words(reply: GitHubReply) -> str:
    try:
        complaint = reply.read(_Complaint)
    except Unavailable:
        return ""
    details = (e if isinstance(e, str) else e.message for e in complaint.errors)
    return " ".join(": ".join(filter(None, (complaint.message, *details))).split())
