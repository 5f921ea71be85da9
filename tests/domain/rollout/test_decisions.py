import pytest
from msgspec.structs import replace

from bot.domain.fleet.holds import Cause
from bot.domain.fleet.policy import Apply, OnFailure, Policy
from bot.domain.rollout import decisions
from bot.domain.rollout.plans import Status, Terms, Vote
from bot.domain.rollout.reasons import Code, NotAllowed, Reason
from tests.domain.rollout.samples import ANA, BEN, DAY, HOUR, MINUTE, NEW, NOW, OLD, change, plan

TWO = Policy(apply=Apply.API, approvals=2)
APPROVED = plan().plan
HALF_APPROVED = plan(approvals=2, status=Status.OPEN, approved_at=None).plan


def test_a_vote_counts_only_while_its_voter_may_approve():
    kept = decisions.voted(HALF_APPROVED, BEN, TWO, NOW)
    lost = decisions.voted(HALF_APPROVED, BEN, TWO, NOW, unfit=[ANA.id])

    assert kept.status is Status.APPROVED
    assert (lost.status, lost.votes) == (Status.OPEN, (Vote(BEN, NOW),))


@pytest.mark.parametrize(
    ("of", "person", "policy", "now", "code"),
    [
        (HALF_APPROVED, ANA, TWO, NOW, Code.ALREADY_VOTED),
        (HALF_APPROVED, BEN, TWO, NOW + 3 * DAY, Code.VOTES_EXPIRED),
        (HALF_APPROVED, BEN, replace(TWO, approvals=1), NOW, Code.APPROVALS_CHANGED),
        (replace(HALF_APPROVED, status=Status.RETIRED), BEN, TWO, NOW, Code.PLAN_RETIRED),
        (HALF_APPROVED.ended(Reason(Code.ON_HOLD), NOW), BEN, TWO, NOW, Code.ON_HOLD),
        (APPROVED, BEN, TWO, NOW, Code.ALREADY_APPROVED),
    ],
)
def test_a_vote_that_cannot_count_says_why(of, person, policy, now, code):
    with pytest.raises(NotAllowed) as refusal:
        decisions.voted(of, person, policy, now)

    assert refusal.value.reason.code is code


@pytest.mark.parametrize(("rollback_approvals", "needed"), [(1, 1), (None, 2)])
def test_a_rollback_needs_its_own_number_of_approvals(rollback_approvals, needed):
    offer = replace(HALF_APPROVED, rollback=True, approvals=needed, votes=())

    voted = decisions.voted(offer, BEN, replace(TWO, rollback_approvals=rollback_approvals), NOW)

    assert voted.goes_on is (needed == 1)


@pytest.mark.parametrize(("shown", "deployed"), [(DAY, HOUR), (HOUR, DAY)])
def test_an_approval_lasts_for_the_longer_soak_and_fourteen_days(shown, deployed):
    offer = replace(HALF_APPROVED, terms=replace(HALF_APPROVED.terms, soak=shown))

    assert (
        decisions.voted(offer, BEN, replace(TWO, soak=deployed), NOW).expires_at == NOW + 15 * DAY
    )


def test_cancel_ends_a_plan_and_the_first_ending_stands():
    ended = decisions.cancelled(APPROVED, BEN, NOW)

    assert (ended.goes_on, ended.ending.reason.code, ended.ending.by) == (
        False,
        Code.CANCELLED,
        BEN,
    )
    assert ended.ended(Reason(Code.EXPIRED), NOW + HOUR) == ended


@pytest.mark.parametrize(
    "of",
    [
        HALF_APPROVED,
        APPROVED.ended(Reason(Code.ON_HOLD), NOW),
        replace(APPROVED, status=Status.ENDED),
    ],
    ids=["not approved", "ended by a hold", "done"],
)
def test_only_a_plan_that_goes_on_can_be_cancelled(of):
    with pytest.raises(NotAllowed) as refusal:
        decisions.cancelled(of, BEN, NOW)

    assert refusal.value.reason.code is Code.NOT_RUNNING


def test_approving_a_way_back_puts_the_version_that_it_leaves_on_hold():
    mixed = plan([change("prod-a", (OLD,), start=NEW), change("prod-b")]).plan

    [(version, incident)] = decisions.trouble_in_approval(mixed, NOW)

    assert (version, incident.name, incident.by) == (NEW, "prod-a", (ANA,))
    assert incident.cause is Cause.ROLLBACK_APPROVED


@pytest.mark.parametrize(
    ("bold", "careful"),
    [
        ({"bake": MINUTE}, {"bake": HOUR}),
        ({"grace": HOUR}, {"grace": MINUTE}),
        ({}, {"alarms": ("dns",)}),
        ({}, {"after": "dev"}),
        ({"soak": HOUR}, {"soak": DAY}),
        ({"on_failure": OnFailure.ROLLBACK}, {}),
    ],
)
def test_a_deploy_adds_caution_to_an_approved_plan_and_takes_none_away(bold, careful):
    bold, careful = (Terms.of(replace(TWO, **each)) for each in (bold, careful))

    assert bold.with_caution_of(careful) == careful.with_caution_of(bold) == careful
    assert not bold.covers(careful)
