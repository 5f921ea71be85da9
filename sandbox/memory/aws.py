"""The services that are kept in memory, and sessions whose clients call them directly."""

from collections.abc import Mapping
from copy import copy
from functools import cache
from typing import Any, cast

import boto3
from botocore.hooks import HierarchicalEmitter

from sandbox.memory.client import DirectClient, by_method
from sandbox.memory.cloudwatch import MemoryCloudWatch
from sandbox.memory.dynamodb import MemoryDynamoDb
from sandbox.memory.secrets import MemorySecrets
from sandbox.memory.simulators import without_a_socket
from sandbox.memory.sqs import MemorySqs
from sandbox.memory.sts import MemorySts
from sandbox.services.server import Handle
from sandbox.session import DUMMY_KEY, REGION, LoopbackSession


class MemoryAws:
    def __init__(self) -> None:
        sts = MemorySts()
        self.account_of = sts.account_of
        self.dynamodb = MemoryDynamoDb()
        self.services = {
            "cloudwatch": by_method(MemoryCloudWatch(sts.account_of)),
            "dynamodb": by_method(self.dynamodb),
            "secretsmanager": by_method(MemorySecrets()),
            "sqs": by_method(MemorySqs()),
            "sts": by_method(sts),
        }

    def add(self, service: str, handle: Handle) -> None:
        self.services[service] = without_a_socket(handle)

    def session(self, endpoints: Mapping[str, str]) -> boto3.Session:
        """`endpoints` names the services that are to be reached over HTTP all the same."""
        return cast(boto3.Session, _MemorySession(self, endpoints))


class _MemorySession:
    """What eksbot uses of a session. A real one takes longer to make than most calls to it."""

    def __init__(self, aws: MemoryAws, endpoints: Mapping[str, str]) -> None:
        self._aws, self._endpoints = aws, endpoints
        self.events = HierarchicalEmitter()

    def client(self, service: str, region: str = REGION, **options: Any) -> Any:
        if url := self._endpoints.get(service):
            return LoopbackSession(url).client(service, region, **options)
        if service not in self._aws.services:
            raise NotImplementedError(f"{service} is not simulated in memory")
        key = options.get("aws_access_key_id", DUMMY_KEY)
        attempts = options["config"].retries["total_max_attempts"] if "config" in options else 1
        events = copy(self.events)  # As in the SDK, a client's hooks are its own.
        return DirectClient(service, self._aws.services[service], region, key, attempts, events)

    def get_partition_for_region(self, region: str) -> str:
        return _partition_of(region)


@cache
def _partition_of(region: str) -> str:
    return LoopbackSession("").get_partition_for_region(region)
