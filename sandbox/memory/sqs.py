"""SQS, standard and FIFO. Delays and visibility run on real time, as the emulator's do."""

import threading
import time
from typing import Any
from uuid import uuid4

from msgspec import Struct, field

from sandbox.memory.client import SdkCall, SdkReply

_MOST_ENTRIES = 10
_LONGEST_DELAY = 900
_DEDUPLICATION_SECONDS = 300


class _Queued(Struct):
    body: str
    group: str | None
    visible_at: float
    id: str = field(default_factory=lambda: str(uuid4()))
    deliveries: int = 0

    @property
    def receipt(self) -> str:
        return f"{self.id}/{self.deliveries}"


class _Queue(Struct):
    fifo: bool
    visibility_seconds: int
    messages: list[_Queued] = field(default_factory=list)
    repeats_until: dict[str, float] = field(default_factory=dict)  # By deduplication id.

    def fault_in(self, entry: dict[str, Any]) -> str | None:
        if self.fifo and not {"MessageGroupId", "MessageDeduplicationId"} <= entry.keys():
            return "MissingParameter"
        if not 0 <= entry.get("DelaySeconds", 0) <= (0 if self.fifo else _LONGEST_DELAY):
            return "InvalidParameterValue"
        return None

    def add(self, entry: dict[str, Any], now: float) -> None:
        if self.fifo:
            if now < self.repeats_until.get(entry["MessageDeduplicationId"], now):
                return
            self.repeats_until[entry["MessageDeduplicationId"]] = now + _DEDUPLICATION_SECONDS
        group = entry["MessageGroupId"] if self.fifo else None
        self.messages.append(
            _Queued(entry["MessageBody"], group, now + entry.get("DelaySeconds", 0))
        )

    def ready(self, now: float) -> list[_Queued]:
        """A FIFO group waits for as long as one of its messages is in flight."""
        busy = {each.group for each in self.messages if self.fifo and each.visible_at > now}
        return [each for each in self.messages if each.visible_at <= now and each.group not in busy]


class MemorySqs:
    def __init__(self) -> None:
        self._queues: dict[str, _Queue] = {}
        self._lock = threading.Lock()

    def create_queue(self, call: SdkCall) -> SdkReply:
        url, given = f"memory://sqs/{call.params['QueueName']}", call.params.get("Attributes", {})
        fifo, visibility = given.get("FifoQueue") == "true", int(given.get("VisibilityTimeout", 30))
        self._queues[url] = _Queue(fifo, visibility)
        return {"QueueUrl": url}

    def send_message_batch(self, call: SdkCall) -> SdkReply:
        queue, entries = self._queue(call), call.params["Entries"]
        if len(entries) > _MOST_ENTRIES:
            raise call.refused("TooManyEntriesInBatchRequest", "A batch holds at most 10 entries")
        reply: SdkReply = {"Successful": [], "Failed": []}
        with self._lock:
            for entry in entries:
                if code := queue.fault_in(entry):
                    reply["Failed"].append({"Id": entry["Id"], "SenderFault": True, "Code": code})
                else:
                    queue.add(entry, time.monotonic())
                    reply["Successful"].append({"Id": entry["Id"]})
        return reply

    def receive_message(self, call: SdkCall) -> SdkReply:
        queue, messages = self._queue(call), []
        with self._lock:
            now = time.monotonic()
            for message in queue.ready(now)[: call.params.get("MaxNumberOfMessages", 1)]:
                message.visible_at = now + queue.visibility_seconds
                message.deliveries += 1
                messages.append(
                    {
                        "MessageId": message.id,
                        "ReceiptHandle": message.receipt,
                        "Body": message.body,
                        "Attributes": {"ApproximateReceiveCount": str(message.deliveries)}
                        | ({"MessageGroupId": message.group} if message.group else {}),
                    }
                )
        return {"Messages": messages} if messages else {}

    def change_message_visibility(self, call: SdkCall) -> SdkReply:
        with self._lock:
            self._received(call).visible_at = time.monotonic() + call.params["VisibilityTimeout"]
        return {}

    def delete_message(self, call: SdkCall) -> SdkReply:
        with self._lock:
            self._queue(call).messages.remove(self._received(call))
        return {}

    def _received(self, call: SdkCall) -> _Queued:
        for message in self._queue(call).messages:
            if message.receipt == call.params["ReceiptHandle"]:
                return message
        raise call.refused("ReceiptHandleIsInvalid", "The receipt handle is not valid")

    def _queue(self, call: SdkCall) -> _Queue:
        if call.params["QueueUrl"] not in self._queues:
            raise call.refused("QueueDoesNotExist", "The specified queue does not exist")
        return self._queues[call.params["QueueUrl"]]
