"""A card's first line, which is also its notification: the worst or newest thing about it."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from bot.app.messages import CardView
from bot.app.wording.cards import FATES
from bot.app.wording.phrases import count
from bot.app.wording.reasons import waiting_word
from bot.app.wording.titles import title
from bot.domain.fleet.clusters import cluster_name
from bot.domain.news.cards import Entry, EntryStatus, Kind
from bot.domain.rollout.progress import ClusterProgress, ClusterState, PlanProgress, PlanState
from bot.slack.views.text import escape, names

_ENDINGS = {EntryStatus.SUPERSEDED: "superseded", EntryStatus.SKIPPED: "skipped"}
_ON_IT = (ClusterState.HEALTHY, ClusterState.STILL_ILL, ClusterState.UNSEEN)
_BACK = (ClusterState.ROLLING_BACK, ClusterState.ROLLED_BACK)


class _Reached(Struct, frozen=True):
    """A cluster that a plan has taken up, or that reached its target by hand."""

    cluster: str
    target: str
    state: ClusterState


def headline(view: CardView) -> str:
    addon, reached = escape(title(view.card.addon)), _reached(view)
    return (
        gone_wrong(view)
        or _under_way(view.plans, addon)
        or aftermath(view)
        or _offer(view, addon, reached)
        or _outcome(view, addon, reached)
    )


def aftermath(view: CardView) -> str | None:
    """What the card installed has since been withdrawn, blocked or rolled back."""
    addon, reached = escape(title(view.card.addon)), _reached(view)
    return _lost_version(view, addon, reached) or _undone(addon, reached)


def in_doubt(view: CardView) -> str | None:
    """A cluster has its target, and is not seen to be healthy on it."""
    addon, reached = escape(title(view.card.addon)), _reached(view)
    if ill := _in(reached, ClusterState.STILL_ILL):
        return f"🟠 {addon} is upgraded, and still not healthy on {_names(ill)}"
    if unseen := _in(reached, ClusterState.UNSEEN):
        return f"❔ {addon} is upgraded; its health is not known now on {_names(unseen)}"
    return None


def is_done(view: CardView) -> bool:
    """Every cluster on the card is seen healthy on its target."""
    reached = _reached(view)
    well = {each.cluster for each in _in(reached, ClusterState.HEALTHY)}
    is_all_well = all(each.state is ClusterState.HEALTHY for each in reached)
    return is_all_well and well >= {entry.cluster for entry in view.card.entries}


def _reached(view: CardView) -> list[_Reached]:
    return [
        *(_Reached(c.change.cluster, _furthest(c), c.state) for c in view.clusters),
        *(_Reached(e.cluster, e.goal or "", state) for e, state in view.by_hand.items()),
    ]


def _furthest(cluster: ClusterProgress) -> str:
    """A rollback may have cut its path short."""
    return (
        cluster.run.sent[-1]
        if cluster.state in _BACK and cluster.run.sent
        else cluster.change.target
    )


def gone_wrong(view: CardView) -> str | None:
    addon, reached = escape(title(view.card.addon)), _reached(view)
    subject = f"The rollback of {addon}" if view.card.kind is Kind.ROLLBACK else addon
    if failed := _in(reached, ClusterState.FAILED):
        return f"🔴 {subject} failed on {_names(failed)}"
    if unhealthy := _in(reached, ClusterState.UNHEALTHY):
        return f"🔴 {addon} is in trouble on {_names(unhealthy)}"
    return None


def _under_way(plans: Sequence[PlanProgress], addon: str) -> str | None:
    for state in (PlanState.RUNNING, PlanState.WAITING):
        if found := [each for each in plans if each.state is state]:
            subject = _subject(addon, (v for each in found for v in each.plan.targets))
            if found[0].plan.rollback:
                subject = f"The rollback {'of' if subject == addon else 'to'} {subject}"
            elif subject == addon:
                subject = f"The upgrade of {addon}"
            where = names(dict.fromkeys(each.plan.environment for each in found))
            waits = [reason for each in found for reason in each.waits]
            return {
                PlanState.RUNNING: f"🔄 {subject} is under way in {where}",
                PlanState.WAITING: f"⏳ {subject} is approved for {where}: {waiting_word(waits)}",
            }[state]
    return None


def _lost_version(view: CardView, addon: str, reached: Sequence[_Reached]) -> str | None:
    """The version that this card put on clusters has since been withdrawn or blocked."""
    lost = [each for each in _in(reached, *_ON_IT) if (each.cluster, each.target) in view.fates]
    if not lost:
        return None
    fates = " or ".join(sorted({FATES[view.fates[each.cluster, each.target]] for each in lost}))
    return f"🟠 {_subject(addon, (e.target for e in lost))} is {fates}, and runs on {_names(lost)}"


def _undone(addon: str, reached: Sequence[_Reached]) -> str | None:
    if going := _in(reached, ClusterState.ROLLING_BACK):
        subject = _subject(addon, (each.target for each in going))
        return f"↩️ {subject} is to be rolled back on {_names(going)}"
    if back := _in(reached, ClusterState.ROLLED_BACK):
        return f"↩️ {_subject(addon, (e.target for e in back))} was rolled back on {_names(back)}"
    return None


def _offer(view: CardView, addon: str, reached: Sequence[_Reached]) -> str | None:
    card, live = view.card, view.offered
    if not live:
        return None
    ready = [entry for entry in live if entry.path or (entry.unknown and entry.target)]
    version, clusters = _version(ready or live), _clusters(ready or live)
    if card.kind is Kind.ROLLBACK:
        return f"Roll back {addon}{f' to {version}' if version else ''} on {clusters}"
    if troubled := [entry for entry in live if entry.trouble]:
        words = " or ".join(sorted({entry.trouble or "" for entry in troubled}))
        subject = _subject(addon, (entry.installed for entry in troubled))
        verb = "run" if len({entry.cluster for entry in troubled}) > 1 else "runs"
        return f"🔴 {_clusters(troubled)} {verb} {subject}, which is {words}"
    if not ready:
        return f"{f'{addon} {version}' if version else f'The new {addon}'} is not available for now"
    targets = {entry.target for entry in ready}
    done = sum(each.target in targets for each in _in(reached, ClusterState.HEALTHY))
    news = f"{version} is ready" if version else "has new versions"
    if held := {h.version for h in view.holds if any(h.version in entry.path for entry in ready)}:
        return f"🟠 {_subject(addon, held)} is on hold, and not yet on {clusters}"
    return f"{addon} {news} for {clusters}" + (f" ({done:,} done)" if done else "")


def _outcome(view: CardView, addon: str, reached: Sequence[_Reached]) -> str:
    card, states = view.card, {each.state for each in reached}
    subject = f"{addon} {_version(card.entries)}".strip()
    back = all(map(card.is_rollback, card.entries))
    taken_up = {each.cluster for each in _in(reached, *_ON_IT, ClusterState.MOVED_ON)}
    if left := {entry.status for entry in card.entries if entry.cluster not in taken_up}:
        ending = _ENDINGS.get(left.pop()) if len(left) == 1 else None
        what = f"The rollback {'of' if subject == addon else 'to'} {subject}" if back else subject
        return f"{what}: {ending or 'nothing is left on this card'}"
    on = f"{'back ' if back else ''}on {count(len(taken_up), 'cluster')}"
    if ill := _in(reached, ClusterState.STILL_ILL):
        return f"🟠 {subject} is {on}, and still not healthy on {_names(ill)}"
    if unseen := _in(reached, ClusterState.UNSEEN):
        return f"❔ {subject} is {on}; its health is not known now on {_names(unseen)}"
    if ClusterState.MOVED_ON in states:
        if back:
            return f"The rollback {'of' if subject == addon else 'to'} {subject}: upgraded since"
        return f"{subject}{' or later' if subject != addon else ''} is {on}"
    return f"✅ {subject} is {on}" if subject != addon or back else f"✅ {addon} is done {on}"


def _in(reached: Sequence[_Reached], *states: ClusterState) -> list[_Reached]:
    return [each for each in reached if each.state in states]


def _names(reached: Iterable[_Reached]) -> str:
    return names(dict.fromkeys(cluster_name(each.cluster) for each in reached))


def _subject(addon: str, versions: Iterable[str]) -> str:
    """With the version, if there is only one."""
    distinct = set(versions)
    return f"{addon} {escape(distinct.pop())}".strip() if len(distinct) == 1 else addon


def _version(entries: Sequence[Entry]) -> str:
    """Empty unless they all have the same."""
    goals = {entry.goal for entry in entries}
    return escape(goals.pop() or "") if len(goals) == 1 else ""


def _clusters(entries: Sequence[Entry]) -> str:
    return count(len({entry.cluster for entry in entries}), "cluster")
