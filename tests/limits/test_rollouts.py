import pytest

from bot.domain.rollout.locks import Lock, Locks
from bot.domain.rollout.plans import Plan
from bot.domain.rollout.reasons import Code
from tests.support.bot import DNS, DNS_NEXT, MINORS, buttons, environment, text_of


def offer(bot, count):
    for number in range(count):
        name = f"prod-{number:03}".ljust(100, "x")  # EKS's longest name.
        bot.eks.add_cluster(name, tags={"env": "prod"}, addons={"coredns": DNS})
    bot.start(environments={"prod": environment("prod", max_parallel=999, bake="0")})
    bot.release("coredns", DNS_NEXT)


def approve_labels(card):
    return [label.partition(" from ")[0] for label in buttons(card) if label.startswith("Approve")]


def running(bot, version):
    bot.eks.settle()
    return sum(cluster.addons["coredns"].version == version for cluster in bot.eks.clusters)


def test_500_clusters_are_upgraded_at_once_by_one_button_and_go_back_at_once_by_another(bot):
    offer(bot, 500)
    assert approve_labels(bot.card) == ["Approve prod (500)"]

    bot.press(bot.card, "Approve prod")
    bot.minutes(3)
    assert (len(bot.updates), running(bot, DNS_NEXT)) == (500, 1)  # The canary, then all at once.
    bot.minutes(3)
    assert running(bot, DNS_NEXT) == 500
    bot.forget_updates()
    bot.press(bot.card, "Roll back")
    bot.press(bot.card, "Approve rollback of prod (500)")

    assert [version for _, version in bot.updates] == [DNS] * 500  # A rollback has no canary.
    bot.minutes(6)
    assert running(bot, DNS) == 500
    assert not any(plan.is_live for plan in bot.store.all(Plan) if plan.approved_at)


def test_the_501st_cluster_has_a_button_of_its_own_and_500_can_be_cancelled(bot):
    offer(bot, 501)
    assert sorted(approve_labels(bot.card)) == ["Approve prod (1)", "Approve prod (500)"]

    bot.press(bot.card, "Approve prod (500)")
    bot.press(bot.card, "Cancel")
    bot.minutes(6)

    assert [name[:8] for name, _ in bot.updates] == ["prod-000"]
    assert approve_labels(bot.card) == ["Approve prod (500)"]  # The other 499, and the 501st.


@pytest.mark.parametrize("count", [20, 21])
def test_a_round_takes_twenty_addons_and_names_the_rest(bot, count):
    addons = [f"vendor-{number:02}" for number in range(count)]
    for addon in addons:
        for version in ("v1.0.0-eksbuild.1", "v1.0.1-eksbuild.1"):
            bot.eks.release(addon, version, MINORS)
    for name in ("dev-eu", "prod-eu"):
        bot.cluster(name, addons=dict.fromkeys(addons, "v1.0.0-eksbuild.1"))
    bot.start(environments={name: environment(name, bake="0") for name in ("dev", "prod")})

    reply = bot.say("upgrade all all")
    bot.press(bot.card, "Approve dev")
    bot.minutes(21 * 3)

    assert [update.addon for update in bot.eks.updates] == addons[:20]
    assert ("20 add-ons at most" in reply) == ("vendor-20" in text_of(bot.card)) == (count > 20)
    bot.press(bot.card, "Approve prod")
    bot.press(bot.card, "Cancel")
    bot.minutes(9)
    assert len(bot.updates) == 21


def test_the_999th_slot_is_taken_and_the_next_cluster_waits(bot):
    offer(bot, 3)
    # Starting 998 upgrades would take a minute, so only their locks are stored.
    others = tuple(Lock(f"{bot.eks.clusters[0].arn}{n}", "another", "prod") for n in range(998))
    bot.store.commit(Locks(others))

    bot.press(bot.card, "Approve prod")
    bot.minutes(3)

    assert len(bot.updates) == 2  # The canary has finished, and the next has its slot.
    assert len(bot.store.get(Locks).held) == 999
    assert bot.reasons(bot.eks.clusters[2].name) == [Code.MAX_PARALLEL]
    bot.minutes(6)
    assert running(bot, DNS_NEXT) == 3
