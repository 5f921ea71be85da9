"""Who may decide. Every refusal is written to the audit log."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property

from msgspec import Struct

from bot.app.context import Context
from bot.app.ports import Directory, Rejected, Unavailable
from bot.app.wording import decisions as words
from bot.config.model import Team
from bot.domain.audit import Action, Event
from bot.domain.errors import Refused
from bot.domain.people import Person


class Asker(Struct, frozen=True):
    person: Person
    workspace: str  # The person's own. In a shared channel it need not be ours.
    channel: str = ""
    organization: str = ""  # On Enterprise Grid, the one that the app is installed in.
    typed: bool = False  # Outsiders in a shared channel can press buttons, but run no command.


class Authority:
    def __init__(self, ctx: Context, directory: Directory, asker: Asker) -> None:
        self.ctx, self.asker, self.person = ctx, asker, asker.person
        self._directory = directory
        self._members: dict[str, frozenset[str]] = {}
        self._unread: dict[str, str] = {}  # Why, by group.

    @property
    def is_admin(self) -> bool:
        """As far as can be seen: see `unread_groups`."""
        return self._among(self.person.id, self.ctx.config.admins)

    def teams(self) -> list[Team]:
        """The teams that the asker can be seen to approve for: see `unread_groups`."""
        return [t for t in self.ctx.config.teams if self._among(self.person.id, t.approvers)]

    @property
    def unread_groups(self) -> str:
        """A sentence on each group that Slack would not list. It counted as having no members."""
        return self._why_unread(self._unread)

    def may_approve(self, user_id: str, team: Team) -> bool:
        """Raises Refused if the answer hangs on a group that cannot be read."""
        if self._among(user_id, team.approvers):
            return True
        if why := self._why_unread(team.approvers):
            raise Refused(why)
        return False

    def is_guest(self) -> bool:
        """Raises Rejected or Unavailable if Slack does not say."""
        return self._directory.is_guest(self.person.id)

    def decides_anything(self) -> bool:
        """An approver or an admin. One unread group ends the search, since Slack waits 3 s."""
        config, id = self.ctx.config, self.person.id
        listed = [*config.admins, *(each for team in config.teams for each in team.approvers)]
        return id in listed or any(self._among(id, [each]) for each in listed if not self._unread)

    def within(self, ctx: Context) -> "Authority":
        return Authority(ctx, self._directory, self.asker)

    def require_insider(self) -> None:
        asker, listed = self.asker, self.ctx.config.workspaces
        if asker.workspace in listed or self._in_listed_organization:
            return
        is_unlisted = asker.organization not in (*listed, asker.workspace)
        raise Refused(words.outsider(asker.workspace, asker.organization if is_unlisted else ""))

    def require_approver(self, team_name: str, or_admin: bool = False) -> None:
        self.require_insider()
        if or_admin and self.is_admin:
            return
        team = self.ctx.config.team(team_name)
        if not team:
            raise Refused(words.team_removed(team_name))
        if not self.may_approve(self.person.id, team):
            raise Refused(words.not_an_approver(team.name))

    @contextmanager
    def audited(self, what: str, about: Event | None = None) -> Iterator[None]:
        """`about` lends the refusal its plan and clusters, so that `history` finds it."""
        try:
            yield
        except Refused as refusal:
            event = Event(self.ctx.clock.now(), Action.REFUSAL, self.person, f"{what}: {refusal}")
            self.ctx.store.commit(event.about(about) if about else event)
            raise

    @cached_property
    def _in_listed_organization(self) -> bool:
        asker, listed = self.asker, self.ctx.config.slack_organizations
        if asker.typed or not listed:
            return asker.organization in listed
        # A press does not say which organization the presser's workspace belongs to.
        try:
            return self._directory.organization_of(self.person.id) in listed
        except (Rejected, Unavailable) as error:
            raise Refused(words.organization_unread(str(error))) from error

    def _among(self, user_id: str, listed: Collection[str]) -> bool:
        groups = (id for id in listed if id.startswith("S"))
        return user_id in listed or any(user_id in self._members_of(group) for group in groups)

    def _members_of(self, group: str) -> frozenset[str]:
        # Asked at each press, never cached across them: leaving a group takes effect at once.
        if group not in self._members:
            try:
                self._members[group] = frozenset(self._directory.members(group))
            except (Rejected, Unavailable) as error:
                self._members[group], self._unread[group] = frozenset(), str(error)
        return self._members[group]

    def _why_unread(self, ids: Iterable[str]) -> str:
        return words.groups_unread({id: self._unread[id] for id in ids if id in self._unread})
