import pytest

from tests.support.bot import ANA, CHANNEL, DNS, MINORS, buttons, text_of

NEW = "v1.13.1-eksbuild.1"


@pytest.fixture
def released(bot):
    bot.cluster("prod-eu")
    bot.start()
    before = {"legacy": {}, "replicaCount": {"type": "integer", "default": 2}}
    after = {"autoScaling": {}, "replicaCount": {"type": "string", "default": "3"}}
    bot.eks.release("coredns", NEW, [*MINORS, "1.35"])
    bot.eks.set_schema("coredns", DNS, {"properties": before})
    bot.eks.set_schema("coredns", NEW, {"properties": after})
    bot.release("coredns")
    return bot


def answer(bot):
    bot.ask(f"diff coredns {DNS} {NEW}")
    return text_of(bot.slack.ephemeral[-1])


def test_slack_is_acknowledged_without_eks_and_the_notifier_answers_in_private(released):
    released.eks.calls.clear()
    ack = released.command("diff dns 1.12.4 1.13.1", ANA, CHANNEL)
    assert released.eks.calls == []
    assert (DNS in text_of(ack), NEW in text_of(ack)) == (True, True)

    released.deployment.drain()

    reply = released.slack.ephemeral[-1]
    text = text_of(reply)
    assert reply.user == ANA
    for said in ("`legacy`", "integer → string", "`autoScaling`", "1.35"):
        assert said in text
    assert "/releases/tag/v1.13.1|v1.13.1>" in text


def test_the_button_behind_details_answers_and_leaves_the_card_alone(released):
    card = text_of(released.card)
    released.press(released.card, "Details")

    told = released.press(released.slack.ephemeral[-1], "What changed?")

    assert "`autoScaling`" in told
    assert told == answer(released)  # With no acknowledgement before it.
    assert text_of(released.card) == card


def test_wrong_words_are_refused_at_once(released):
    assert NEW in released.say("diff coredns 1.12.4 1.13.9")
    released.ask("diff coredns")
    assert released.eks.count("DescribeAddonConfiguration") == 0


def test_a_schema_that_was_not_read_is_named_and_no_key_is_compared(released):
    released.eks.fail("DescribeAddonConfiguration", "denied")

    text = answer(released)

    assert f"schema/{DNS}" in text
    assert "`legacy`" not in text


def test_a_long_answer_begins_every_list_on_its_first_page_and_pages_the_rest(released):
    for version, kind in ((DNS, "string"), (NEW, "integer")):
        own = {f"{kind}<!here>{n}": {} for n in range(300)}
        shared = {f"both{n}": {"type": kind, "default": kind * 40} for n in range(300)}
        released.eks.set_schema("coredns", version, {"properties": own | shared})

    text = answer(released)

    assert text.count(" more, further on") == 4
    while "Next page" in buttons(released.slack.ephemeral[-1]):
        text += released.press(released.slack.ephemeral[-1], "Next page")
    assert all(f"`integer&lt;!here&gt;{n}`" in text for n in range(300))
    assert "<!here>" not in text
