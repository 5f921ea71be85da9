"""The contract of the Queues port, which holds over the emulator and over the in-memory SQS."""

import pytest
from msgspec.structs import replace

from bot.adapters.queues import decode_job
from bot.app.jobs import (
    Advance,
    Announce,
    AnswerDiff,
    CloseCycle,
    PrivateReply,
    ReadCatalogue,
    StartCycle,
)
from bot.app.ports import Unavailable
from tests.support.bot import ANA, BEN, CHANNEL, DNS, DNS_NEXT, MONDAY

DIFF = AnswerDiff("coredns", DNS, DNS_NEXT, CHANNEL, ANA, "")


@pytest.fixture
def queues(bot, either_aws):
    bot.configure()
    return bot.deployment.wiring().ctx.queues


def receive(bot, function):
    """Takes one message, and leaves it in flight."""
    reply = bot.deployment.sqs.receive_message(
        QueueUrl=bot.deployment.queues[function], MessageSystemAttributeNames=["All"]
    )
    return reply["Messages"][0] if reply.get("Messages") else None


def handle(bot, function, message):
    return {"QueueUrl": bot.deployment.queues[function], "ReceiptHandle": message["ReceiptHandle"]}


def work_through(bot, function):
    jobs = []
    while message := receive(bot, function):
        jobs.append(decode_job(message["Body"]))
        bot.deployment.sqs.delete_message(**handle(bot, function, message))
    return jobs


def test_each_job_reaches_its_own_function_whole(bot, queues):
    queues.send(CloseCycle(MONDAY, final=True), DIFF, Advance())

    assert work_through(bot, "poller") == [CloseCycle(MONDAY, final=True)]
    assert work_through(bot, "notifier") == [DIFF]
    assert work_through(bot, "upgrader") == [Advance()]


def test_more_jobs_than_a_batch_holds_all_arrive(bot, queues):
    jobs = [ReadCatalogue(f"region-{n}") for n in range(25)]

    queues.send(*jobs)

    assert sorted(work_through(bot, "poller"), key=jobs.index) == jobs


def test_a_repeated_wake_up_is_not_dropped(bot, queues):
    queues.send(Advance())
    queues.send(Advance())

    assert work_through(bot, "upgrader") == [Advance(), Advance()]


def test_a_delayed_job_waits_and_holds_up_no_other(bot, queues):
    queues.send(CloseCycle(MONDAY), delay=900)
    queues.send(StartCycle())

    assert work_through(bot, "poller") == [StartCycle()]


def test_a_job_in_flight_holds_up_only_its_own_kind(bot, queues):
    queues.send(Announce(), Announce(MONDAY), DIFF)

    first = receive(bot, "notifier")
    assert decode_job(first["Body"]) == Announce()
    assert work_through(bot, "notifier") == [DIFF]

    bot.deployment.sqs.delete_message(**handle(bot, "notifier", first))
    assert work_through(bot, "notifier") == [Announce(MONDAY)]


def test_a_reply_waits_only_for_an_earlier_one_to_the_same_person(bot, queues):
    first, second, other = (PrivateReply("{}", CHANNEL, user, "") for user in (ANA, ANA, BEN))
    queues.send(Announce(), first, second, other)

    in_flight = [decode_job(receive(bot, "notifier")["Body"]) for _ in range(3)]

    assert set(in_flight) == {Announce(), first, other}
    assert receive(bot, "notifier") is None


def test_a_job_that_was_not_finished_comes_again_and_is_counted(bot, queues):
    queues.send(StartCycle())
    first = receive(bot, "poller")
    assert receive(bot, "poller") is None

    bot.deployment.sqs.change_message_visibility(
        **handle(bot, "poller", first), VisibilityTimeout=0
    )

    again = receive(bot, "poller")
    assert (again["Body"], again["Attributes"]["ApproximateReceiveCount"]) == (first["Body"], "2")


def test_a_queue_that_is_gone_is_unavailable(queues):
    with pytest.raises(Unavailable, match="SendMessageBatch failed"):
        replace(queues, poll=f"{queues.poll}-gone").send(StartCycle())
