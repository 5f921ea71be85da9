"""`on_failure: rollback`: the card and the plan that take a failed cluster back by themselves."""

from msgspec.structs import replace

from bot.app.ports import Store
from bot.app.situations import Situations
from bot.domain.ids import new_id
from bot.domain.news.cards import Card, Entry, Kind
from bot.domain.rollout.decisions import approved
from bot.domain.rollout.plans import Plan, Rollout, Terms
from bot.domain.rollout.reasons import Code
from bot.domain.rollout.runs import ACTIVE, Change, Run
from bot.domain.rollout.situation import Situation


def automatic_rollback(
    store: Store, situations: Situations, at: Situation, after: Rollout, failed: Change
) -> tuple[Card, Plan] | None:
    """The card also offers the way back for the plan's other clusters, to be approved."""
    plan, run, card_id = at.plan, after.run(failed), new_id(at.plan.id, "way back")
    is_cancelled = plan.ending and plan.ending.reason.code is Code.CANCELLED
    if not at.terms.rolls_back or not at.policy or is_cancelled or not run.reached:
        return None
    path = run.change.path_back(run.reached)
    if not situations.is_clear(plan.addon, failed, path) or store.get(Card, card_id, archived=True):
        return None
    entries = (_entry(situations, each, plan.environment) for each in after.runs.values())
    card = Card(
        card_id, plan.team, plan.addon, Kind.ROLLBACK, at.now, (*filter(None, entries),), drafts=1
    )
    rollback = Plan(
        id=new_id(card.id, card.drafts),
        card=card.id,
        addon=plan.addon,
        team=plan.team,
        environment=plan.environment,
        apply=plan.apply,
        approvals=at.policy.approvals_for(rollback=True),
        changes=(replace(failed, from_version=run.reached, path=path).as_rollback(),),
        created_at=at.now,
        terms=Terms.of(at.policy, rollback=True),
        rollback=True,
        auto=True,
    )
    return card, approved(rollback, at.policy, at.now)


def _entry(situations: Situations, run: Run, environment: str) -> Entry | None:
    change, installed = run.change, run.version if run.phase in ACTIVE else run.reached
    if not installed or not situations.is_clear(run.addon, change, change.path_back(installed)):
        return None
    return Entry(change.cluster, installed, change.from_version, environment, pinned=True)
