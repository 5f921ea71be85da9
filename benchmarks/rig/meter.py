"""Counting requests, and DynamoDB's bytes and units by AWS's rules."""

import base64
from collections import Counter
from collections.abc import Iterable
from math import ceil

import urllib3

from bot.adapters.store.items import Item
from sandbox.memory.aws import MemoryAws
from sandbox.memory.client import SdkCall, SdkReply
from sandbox.services.server import Request, Response

READ_UNITS, WRITE_UNITS, BYTES_READ = "read units", "write units", "bytes read"
STANDARD_SENDS, FIFO_SENDS = "standard sends", "FIFO sends"
SECRET_READS, DYNAMODB_REQUESTS = "secret reads", "DynamoDB requests"


class _Counts:
    """Exact for one invocation at a time."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.written: list[str] = []  # The kind of each item that was put or deleted.

    def reset(self) -> None:
        self.counts, self.written = Counter(), []

    def _count_units(self, operation: str, asked: Item, reply: Item) -> None:
        self.counts[DYNAMODB_REQUESTS] += 1
        match operation:
            case "GetItem" | "Query":  # All are strongly consistent.
                items = reply.get("Items", [reply.get("Item", {})])
                self.counts[BYTES_READ] += (size := size_of(items))
                self.counts[READ_UNITS] += max(1, ceil(size / 4096))
            case "PutItem" | "DeleteItem":
                self._count_write(operation.removesuffix("Item"), asked, 1)
            case "TransactWriteItems":
                for action in asked["TransactItems"]:
                    [(verb, write)] = action.items()
                    self._count_write(verb, write, 2)
            case _:
                raise ValueError(f"{operation} has no rule here")

    def _count_write(self, verb: str, write: Item, factor: int) -> None:
        item = write.get("Item") or write["Key"]
        size = max(size_of([item]), self._size_before(write["TableName"], item))
        self.counts[WRITE_UNITS] += factor * ceil(size / 1024)
        if verb != "ConditionCheck":
            self.written.append(item["sk"]["S"].partition("#")[0])

    def _size_before(self, table: str, key: Item) -> int:
        """A write costs at least as much as the item that it replaces, deletes or checks."""
        return 0


class Meter(_Counts):
    """A proxy before the emulator."""

    def __init__(self, emulator_url: str) -> None:
        super().__init__()
        self._url, self._pool = emulator_url, urllib3.PoolManager(retries=False)

    def handle(self, request: Request) -> Response:
        reply = self._pool.request(
            request.method, self._url + request.path, body=request.body, headers=request.headers
        )
        service, _, operation = request.headers.get("x-amz-target", "").partition(".")
        if service.startswith("DynamoDB"):
            self._count_units(operation, request.json(), reply.json())
        elif operation.startswith("SendMessage"):
            fifo = request.json()["QueueUrl"].endswith(".fifo")
            self.counts[FIFO_SENDS if fifo else STANDARD_SENDS] += 1
        elif operation == "GetSecretValue":
            self.counts[SECRET_READS] += 1
        return Response(reply.status, reply.data, {"Content-Type": reply.headers["Content-Type"]})


class TableMeter(_Counts):
    """Stands before the in-memory DynamoDB, for clients that are made after it."""

    def __init__(self, aws: MemoryAws) -> None:
        super().__init__()
        self.is_on = True  # Counting takes CPU time, which a timed pass must not be charged.
        self._tables = aws.dynamodb
        self._dynamodb, aws.services["dynamodb"] = aws.services["dynamodb"], self._call

    def _call(self, call: SdkCall) -> SdkReply:
        if not self.is_on:
            return self._dynamodb(call)
        if call.model.name in ("GetItem", "Query"):
            self._count_units(call.model.name, call.params, reply := self._dynamodb(call))
            return reply
        # A write is counted first, while its old item is there. One that fails is paid for too.
        self._count_units(call.model.name, call.params, {})
        return self._dynamodb(call)

    def _size_before(self, table: str, key: Item) -> int:
        return size_of([self._tables.peek(table, key)])


def size_of(items: Iterable[Item]) -> int:
    """In bytes, names included. Binary values may be as on the wire or as boto3 gives them."""
    return sum(
        len(name) + len(base64.b64decode(value) if kind == "B" and type(value) is str else value)
        for item in items
        for name, typed in item.items()
        for kind, value in typed.items()
    )
