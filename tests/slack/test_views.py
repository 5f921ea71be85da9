import re
from datetime import UTC, datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.app.messages import CardCommands, CardView, RoundView
from bot.domain.fleet.policy import Apply, Policy
from bot.domain.news.cards import Card, Kind
from bot.domain.news.offers import Offer, Route
from bot.domain.people import Person
from bot.domain.rollout.plans import Plan, Status, Terms, Vote
from bot.domain.rollout.progress import (
    Button,
    ClusterProgress,
    ClusterState,
    PlanProgress,
    PlanState,
)
from bot.domain.rollout.reasons import Code, Reason
from bot.domain.rollout.runs import ACTIVE, Change, Phase, Run
from bot.domain.versions.note_codes import AdviceNote, NoteCode
from bot.slack.views.card import card_message
from bot.slack.views.commands import commands_view
from bot.slack.views.details import details_view
from bot.slack.views.round import round_message
from bot.slack.views.text import escape
from sandbox.services.slack.blocks import nodes, violations

NOW = datetime(2026, 3, 2, tzinfo=UTC)


@given(st.text(st.sampled_from("<>&!@*_~` \nhere") | st.characters()))
def test_escaped_text_can_open_no_link_mention_or_span(text):
    escaped = escape(text)

    assert not re.search(r"[<>`\n]|@here|&(?!amp;|lt;|gt;)|(^|\s)[*_~]", escaped)


def test_names_with_underscores_can_still_be_copied():
    assert escape("solo-io_istio-distro") == "solo-io_istio-distro"


def test_backticks_around_a_setting_become_plain_quotes():
    assert escape("Name one under `images`.") == "Name one under 'images'."


def crowded_card(clusters, targets, plans, steps, padding):
    def arn(n):
        return f"arn:aws:eks:us-east-1:111122223333:cluster/{n:0{padding}}"

    def path(n):
        return tuple(f"v1.{20 + s}.{n % targets}-eksbuild.1" for s in range(steps))

    role = "arn:aws:iam::111122223333:role/" + "r" * padding
    entries = tuple(
        Offer(
            arn(n),
            f"v1.19.{n % 7}-eksbuild.1",
            path(n)[-1],
            path=path(n),
            role=role,
            notes=(AdviceNote(NoteCode.UNREAD, why=f"{n % 9}<&>" * padding),),
            route=list(Route)[n % 3],
        )
        for n in range(clusters)
    )
    card = Card("id", "t" * padding, "vpc-cni", Kind.NEWS, NOW, entries)
    made = []
    for index in range(plans):
        changes = tuple(
            Change(e.cluster, "", role, "1.33", "", e.installed, e.path)
            for e in entries[index::plans]
        )
        started = {"status": Status.APPROVED, "approved_at": NOW} if index % 2 else {}
        votes = (Vote(Person("U1", "a"), NOW),)
        if changes:
            made.append(
                Plan(
                    f"p{index}",
                    "id",
                    "vpc-cni",
                    "t",
                    "e" * padding,
                    Apply.API,
                    2,
                    changes,
                    NOW,
                    Terms.of(Policy()),
                    votes=votes,
                    **started,
                )
            )
    return CardView(card, entries, tuple(map(progress, made)), approvers=("U1", "U2"))


def progress(plan):
    states = {Phase.FAILED: ClusterState.FAILED} | dict.fromkeys(ACTIVE, ClusterState.RUNNING)
    runs = (
        Run(plan.id, plan.addon, c, phase=list(Phase)[n % 8]) for n, c in enumerate(plan.changes)
    )
    clusters = tuple(
        ClusterProgress(
            run,
            states.get(run.phase, ClusterState.WAITING),
            None,
            reasons=(Reason(Code.BLOCKED, detail=f"{n}&" * len(plan.environment)),),
        )
        for n, run in enumerate(runs if plan.approved_at else ())
    )
    if clusters:
        return PlanProgress(plan, PlanState.RUNNING, clusters, tuple(Button)[1:], (), None)
    return PlanProgress(plan, PlanState.OFFERED, (), (Button.APPROVE,), (), None)


@pytest.mark.slow
@settings(max_examples=40)
@given(
    st.integers(1, 60),
    st.integers(1, 20),
    st.integers(0, 25),
    st.integers(1, 9),
    st.sampled_from([1, 30, 100]),
)
def test_any_card_fits_slack_and_every_button_and_cluster_can_be_reached(
    clusters, targets, plans, steps, padding
):
    view = crowded_card(clusters, targets, plans, steps, padding)
    card, made = view.card, [each.plan for each in view.plans]

    def pages(view):
        for number in range(1, 1000):
            yield (blocks := view.page(number, "words")["blocks"])
            if "Next page" not in str(blocks):
                return

    details = list(pages(details_view([view])))
    face = card_message(view)["blocks"]
    round = round_message(RoundView((view,) * steps))["blocks"]
    for blocks in (
        face,
        round,
        *details,
        *pages(commands_view([CardCommands(card, view.entries)])),
    ):
        assert violations(blocks) == []
        assert all(
            n["text"].count("```") in (0, 2) for n in nodes(blocks) if n.get("type") == "mrkdwn"
        )
    assert {plan.id for plan in made} <= {node.get("value") for node in nodes(details)}
    assert all(f"*{entry.name}*" in str(details) for entry in card.entries)
