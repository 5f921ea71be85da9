from bot.domain.rollout.plans import Plan, Status
from bot.domain.rollout.reasons import Code
from tests.support.bot import DNS, DNS_LATER, DNS_NEXT, MINORS, POLL, environment


def test_a_plan_may_soak_on_its_own_first_cluster_only_while_its_card_says_so(bot):
    bot.eks.release("coredns", DNS_LATER, ["1.34"])
    dev = bot.cluster("dev-a", kubernetes="1.34", addons={"coredns": DNS_LATER})
    bot.cluster("prod-a")
    prod = environment("prod", after="dev", soak="1h")
    bot.start(environments={"dev": environment("dev"), "prod": prod})
    bot.eks.release("coredns", DNS_NEXT, MINORS)
    bot.tick(POLL)
    card, [first] = bot.card, bot.view().plans

    def redrawn(dev_runs):
        """The first plan after a poll, and whether the card says that it would soak in prod."""
        dev.install("coredns", dev_runs)
        bot.tick(POLL)
        plan = bot.store.get(Plan, first.plan.id, archived=True)
        cautions = [reason.code for each in bot.view(card).plans for reason in each.cautions]
        return plan.status, plan.terms.soaks_here, Code.SOAKS_HERE in cautions

    assert redrawn(dev_runs=DNS_LATER) == (Status.OPEN, (DNS_NEXT,), True)
    assert redrawn(dev_runs=DNS) == (Status.OPEN, (), False)
    assert redrawn(dev_runs=DNS_LATER) == (Status.RETIRED, (), True)
