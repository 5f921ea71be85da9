from dataclasses import replace
from functools import partial

from bot.app.announce.drafts import draft
from bot.app.assessment import Finding
from bot.domain.fleet.policy import Apply, Policy
from bot.domain.news.cards import Card, Entry, Kind
from bot.domain.news.offers import Offer, Route
from bot.domain.rollout.plans import Status
from bot.domain.rollout.progress import progress_of
from bot.domain.rollout.reasons import Code
from tests.domain.rollout.samples import HOUR, NEW, NEWER, NOW, OLD, A, cluster, plan, situation

POLICY = {"after": "dev", "soak": HOUR}
ENTRY = Entry(A.cluster, OLD, NEW, "prod")
OFFER = Offer(**vars(ENTRY), path=(NEW,), route=Route.APPROVAL)
CARD = Card("card", "team", "coredns", Kind.NEWS, NOW, (ENTRY,))


def redrawn(offer, dev_runs):
    """The plan after a pass, and whether its card says that it would soak in prod."""
    at = partial(situation, clusters=[cluster("dev-a", dev_runs)], policy=POLICY)
    prod = cluster("prod-a")
    placement = at().membership(prod)
    finding = Finding(prod, prod.addons[0], None, None, placement, Policy(apply=Apply.API))
    _, (kept, *_) = draft(CARD, [OFFER], [offer], {A.cluster: finding}, at, (), NOW)
    cautions = progress_of(at(kept), lambda _: False).cautions
    return kept, Code.SOAKS_HERE in [reason.code for reason in cautions]


def test_a_plan_may_soak_on_its_own_first_cluster_only_while_its_card_says_so():
    offer = replace(plan([A], terms=POLICY | {"soaks_here": (NEW,)}), status=Status.OPEN, runs={})

    offer, said = redrawn(offer, dev_runs=NEWER)
    assert (offer.status, offer.terms.soaks_here, said) == (Status.OPEN, (NEW,), True)

    offer, said = redrawn(offer, dev_runs=OLD)
    assert (offer.status, offer.terms.soaks_here, said) == (Status.OPEN, (), False)

    offer, _ = redrawn(offer, dev_runs=NEWER)
    assert offer.status is Status.RETIRED
