"""Who may call: one fixed token, and one app with the tokens that it was issued."""

from collections.abc import Callable, Collection
from datetime import UTC, datetime, timedelta

import jwt
from msgspec import Struct

from sandbox.services.github.protocol import GitHubError, Json, not_found

INSTALLATION = 4242


class App(Struct, frozen=True):
    id: str
    public_key: str
    repositories: frozenset[str]


class _Grant(Struct, frozen=True):
    repositories: Collection[str]
    permissions: dict[str, str]
    expires_at: datetime


class Access:
    def __init__(self, now: Callable[[], datetime], token: str) -> None:
        self.token = token
        self.permissions = {"contents": "write", "pull_requests": "write"}
        self.app: App | None = None
        self._now = now
        self._grants: dict[str, _Grant] = {}

    def permissions_of(self, bearer: str, repository: str) -> dict[str, str]:
        if bearer == self.token:
            return self.permissions
        grant = self._grants.get(bearer)
        if not grant or grant.expires_at <= self._now():
            raise GitHubError(401, "Bad credentials" if bearer else "Requires authentication")
        if repository.lower() not in grant.repositories:
            raise not_found()
        return grant.permissions

    def installation(self, bearer: str, repository: str) -> Json:
        if repository.lower() not in self._verified(bearer).repositories:
            raise not_found()
        return {"id": INSTALLATION}

    def issue(self, bearer: str, installation: int, names: Collection[str]) -> Json:
        app = self._verified(bearer)
        if installation != INSTALLATION:
            raise not_found()
        known = {full.partition("/")[2]: full for full in app.repositories}
        if any(name.lower() not in known for name in names):
            raise GitHubError(422, "A repository is not accessible to the parent installation.")
        chosen = [known[name.lower()] for name in names] or app.repositories
        token = f"ghs_sandbox{len(self._grants) + 1}"
        expires_at = self._now().astimezone(UTC).replace(microsecond=0) + timedelta(hours=1)
        self._grants[token] = _Grant(chosen, dict(self.permissions), expires_at)
        expiry = f"{expires_at:%Y-%m-%dT%H:%M:%SZ}"
        return {"token": token, "expires_at": expiry, "permissions": dict(self.permissions)}

    def _verified(self, bearer: str) -> App:
        unreadable = GitHubError(401, "A JSON web token could not be decoded")
        if not self.app:
            raise unreadable
        try:
            # The times are checked below, by the simulator's clock.
            claims = jwt.decode(
                bearer,
                self.app.public_key,
                algorithms=["RS256"],
                issuer=self.app.id,
                options={"verify_exp": False, "verify_iat": False, "require": ["exp", "iat"]},
            )
        except jwt.PyJWTError:
            raise unreadable from None
        now = self._now().timestamp()
        if not claims["iat"] <= now < claims["exp"] <= now + 600:
            raise GitHubError(401, "The 'iat' or 'exp' claim is out of range")
        return self.app


def require(permissions: dict[str, str], name: str, level: str) -> None:
    if name != "metadata" and permissions.get(name) not in (level, "write"):
        needed = {"X-Accepted-GitHub-Permissions": f"{name}={level}"}
        raise GitHubError(403, "Resource not accessible by integration", headers=needed)
