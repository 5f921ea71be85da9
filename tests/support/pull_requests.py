"""The opening moves of a journey in which prod goes by pull request, and looks at its runs."""

from bot.app.explain import explain
from bot.domain.rollout.plans import Plan
from bot.slack.views.text import escape
from tests.support.bot import DNS, DNS_NEXT, POLL, environment, text_of

REPOSITORY = "acme/infra"


def by_pull_request(**policy):
    return environment(
        "prod", apply="pull-request", repository=REPOSITORY, paths=["eks/**"], **policy
    )


def offer(bot, contents, addon="coredns", versions=(DNS_NEXT,), clusters=("prod-eu",)):
    bot.github.add_repository(REPOSITORY, contents)
    for name in ("dev-a", *clusters):
        bot.cluster(name)
    bot.start(environments={"dev": environment("dev", apply="off"), "prod": by_pull_request()})
    bot.release(addon, *versions)


def apply(bot, addon, version):
    """What the team's pipeline does after a merge."""
    for cluster in bot.eks.clusters[1:]:
        cluster.addons[addon].version = version
    bot.tick(POLL)
    bot.minutes(6)


def pin(selector, version=DNS):
    return {"eks/a.tf": f'v = "{version}" # eksbot: {selector} coredns\n'.encode()}


def runs(bot):
    """Each cluster's run in the plan that was approved last."""
    plans = sorted((p for p in bot.store.all(Plan) if p.runs), key=lambda plan: plan.approved_at)
    return {change.name: plan.run(change) for plan in plans for change in plan.changes}


def codes(bot, cluster="prod-eu"):
    return [reason.code for reason in runs(bot)[cluster].reasons]


def told(bot, code, cluster="prod-eu"):
    """For each reply that gives this reason of the cluster's, whether it was broadcast."""
    [said] = [escape(explain(r)) for r in runs(bot)[cluster].reasons if r.code is code]
    return [r.broadcast for card in bot.cards() for r in card.replies if said in text_of(r)]


def installed(bot, name="prod-eu"):
    return next(c for c in bot.eks.clusters if c.name == name).addons["coredns"]
