"""Ways to take a safeguard out of eksbot. `test_safeguards` shows that the checks notice."""

from itertools import count
from unittest.mock import patch

from msgspec.structs import replace

from bot.adapters.store.items import decode
from bot.app.announce import trouble_calls
from bot.app.approve.requests import RequestResult
from bot.domain.audit import Action
from bot.domain.rollout import decisions, gates, progress, watch
from bot.domain.rollout.history import History
from bot.domain.rollout.plans import Vote
from sandbox.memory.client import DirectClient


def answering(target, answer=None):
    """The function of this dotted name below `bot` always gives this answer."""
    return patch(f"bot.{target}", lambda *_: answer)


def without_gates(*names):
    kept = tuple(gate for gate in gates.GATES if gate.check.__name__ not in names)
    assert len(kept) == len(gates.GATES) - len(names)
    return patch.object(gates, "GATES", kept)


def with_every_gate_for_a_rollback():
    return patch.object(gates, "GATES", tuple(replace(g, holds_rollback=True) for g in gates.GATES))


def with_slots_shared_by_rollbacks():
    every_lock = property(lambda at: len(at.locks.held))
    return patch("bot.domain.rollout.situation.Situation.slots_taken", every_lock)


def with_a_new_way_back_each_time():
    ids = count()
    return patch("bot.app.advance.way_back.new_id", lambda *_: f"{next(ids):020x}")


def with_the_deployed_terms():
    return patch("bot.domain.rollout.plans.Terms.with_caution_of", lambda _, current: current)


def with_the_shown_terms():
    return patch("bot.domain.rollout.plans.Terms.with_caution_of", lambda shown, _: shown)


def with_unseen_time_counted():
    return patch("bot.domain.fleet.clusters._unseen", lambda known, _: known)


def with_green_for_whatever_is_installed():
    return patch.object(progress, "_cluster_state", lambda *_: progress.ClusterState.HEALTHY)


def with_every_incident_binding_every_team():
    return patch("bot.domain.fleet.holds.Incident.binds_other_teams", True)


def with_a_rollback_taken_for_one_by_hand():
    way_back = watch._way_back

    def forgetful(look, holds):
        return way_back(replace(look, history=History(())), holds)

    return patch.object(watch, "_way_back", forgetful)


def with_polls_ignored_during_a_step():
    return answering("domain.rollout.situation.Situation.polled_in_step", (None, ()))


def with_auto_after_trouble():
    return patch("bot.app.auto_patches.AutoPatches._has_unanswered_trouble", False)


def without_the_way_back():
    return answering("app.approve.rollbacks._Request.post", RequestResult())


def without_the_window():
    return patch.object(gates, "_with_window", lambda *_: None)


def without_the_memory_of_calls():
    news = trouble_calls._news
    return patch.object(trouble_calls, "_news", lambda situations, _: news(situations, ()))


def without_the_token():
    return _editing("UpdateAddon", lambda params: params.pop("clientRequestToken", None))


def without_the_last_check_of(partition):
    """A transaction no longer depends on the items there being as they were read."""

    def is_kept(action):
        return action.get("ConditionCheck", {}).get("Key", {}).get("pk") != {"S": partition}

    def strip(params):
        params["TransactItems"] = list(filter(is_kept, params["TransactItems"]))

    return _editing("TransactWriteItems", strip)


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
        others = tuple(Vote(replace(vote.by, id=f"{vote.by.id}2"), vote.at) for vote in plan.votes)
        return voted(replace(plan, votes=others), *rest)

    return patch.object(decisions, "voted", forgetful)


def _editing(operation, edit):
    send = DirectClient.send

    def edited(client, call):
        if call.model.name == operation:
            edit(call.params)
        return send(client, call)

    return patch.object(DirectClient, "send", edited)
