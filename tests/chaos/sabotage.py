"""Safeguards taken out of eksbot, one at a time, to show that the checks notice."""

from dataclasses import replace
from unittest.mock import patch

from msgspec import structs

from bot.adapters.store.items import decode
from bot.app.approve import votes
from bot.domain.audit import Action
from bot.domain.pins import moves
from bot.domain.rollout import bundles, decisions, gates, live_checks, stored_checks
from bot.domain.rollout.plans import Vote
from bot.domain.versions.eligible import EligibleVersions
from bot.slack.client import SlackChat
from sandbox.memory.client import DirectClient


def without_the_token():
    return _editing("UpdateAddon", lambda params: params.pop("clientRequestToken", None))


def without_the_condition_on_a_vote():
    def strip(params):
        puts = [action["Put"] for action in params["TransactItems"] if "Put" in action]
        if any(getattr(decode(put["Item"]), "action", None) is Action.VOTE for put in puts):
            for put in puts:
                put.pop("ConditionExpression", None)
                put.pop("ExpressionAttributeValues", None)

    return _editing("TransactWriteItems", strip)


def without_one_vote_a_person():
    voted = decisions.voted

    def forgetful(plan, *rest):
        others = tuple(
            Vote(structs.replace(vote.by, id=f"{vote.by.id}2"), vote.at) for vote in plan.votes
        )
        return voted(replace(plan, votes=others), *rest)

    return patch.object(decisions, "voted", forgetful)


def without_the_history_search():
    return patch.object(SlackChat, "find", lambda *_: None)


def without_the_canary_after_resume():
    def until_resumed(gate):
        def check(at, change, live):
            return None if at.plan.waived else gate.check(at, change, live)

        return replace(gate, check=check) if gate.check in guards else gate

    guards = (
        stored_checks.retry_first,
        stored_checks.canary_first,
        stored_checks.unhealthy_elsewhere,
    )
    return patch.object(gates, "GATES", tuple(map(until_resumed, gates.GATES)))


def without_the_end_of_what_is_rolled_back():
    """A rollback only halts the plan that it undoes, as a failure does, so Resume revives it."""
    with_rollback = decisions.with_rollback

    def halting(*arguments):
        controls = with_rollback(*arguments)
        halts = tuple(structs.replace(halt, rolled_back=False) for halt in controls.setbacks)
        return structs.replace(controls, setbacks=halts)

    return patch.object(decisions, "with_rollback", halting)


def without_the_soak_that_was_shown():
    """Any plan may fall back to soaking on its own first cluster."""
    return _without_gate(stored_checks.soak_impossible)


def without_the_alarm_gate():
    return _without_gate(live_checks.alarms_not_quiet)


def without_the_wait_in_a_bundle():
    return _without_gate(bundles.bundle_waits)


def without_the_look_at_what_has_changed():
    return _without_gate(live_checks.changed_fact)


def without_the_slots():
    return _without_gate(stored_checks.no_slot)


def without_min_age():
    return patch.object(EligibleVersions, "_old_enough", lambda *_: True)


def without_the_second_look_at_voters():
    return patch.object(votes, "_unfit_voters", lambda *_: [])


def without_the_wait_for_a_shared_pin():
    return patch.object(moves, "_why_it_stays", lambda *_: None)


def _without_gate(check):
    return patch.object(gates, "GATES", tuple(g for g in gates.GATES if g.check is not check))


def _editing(operation, edit):
    send = DirectClient.send

    def edited(client, call):
        if call.model.name == operation:
            edit(call.params)
        return send(client, call)

    return patch.object(DirectClient, "send", edited)


SABOTAGE = {
    without.__name__.removeprefix("without_"): without
    for without in (
        without_the_token,
        without_the_condition_on_a_vote,
        without_one_vote_a_person,
        without_the_history_search,
        without_the_canary_after_resume,
        without_the_end_of_what_is_rolled_back,
        without_the_soak_that_was_shown,
        without_the_alarm_gate,
        without_the_wait_in_a_bundle,
        without_the_look_at_what_has_changed,
        without_the_slots,
        without_min_age,
        without_the_second_look_at_voters,
        without_the_wait_for_a_shared_pin,
    )
}
