"""AWS sessions that can reach nothing but the loopback services that they are given."""

import os
from collections.abc import Mapping
from copy import copy
from typing import Any

import boto3
import botocore.loaders
import botocore.session
from botocore.hooks import HierarchicalEmitter

DUMMY_KEY = "testing"
REGION = "us-east-1"

# Loading service models and registering the SDK's own hooks take longer than most tests do.
MODELS = botocore.loaders.create_loader()
_HOOKS = HierarchicalEmitter()
botocore.session.Session(event_hooks=_HOOKS)  # Registers them.


def forget_real_credentials() -> None:
    """For a process that must not use the user's AWS or Slack, whatever its shell has set."""
    for name in [name for name in os.environ if name.startswith(("AWS_", "SLACK_", "EKSBOT_"))]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID=DUMMY_KEY,
        AWS_SECRET_ACCESS_KEY=DUMMY_KEY,
        AWS_DEFAULT_REGION=REGION,
        AWS_EC2_METADATA_DISABLED="true",
        AWS_ENDPOINT_URL="http://127.0.0.1:9",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        EKSBOT_REGISTRY_URL="http://127.0.0.1:9",
        EKSBOT_VULNDB_URL="http://127.0.0.1:9",
        EKSBOT_NOTES_URL="http://127.0.0.1:9",
        CDK_DISABLE_CLI_TELEMETRY="true",
        POWERTOOLS_METRICS_DISABLED="true",
        UV_PYTHON_DOWNLOADS="never",
        no_proxy="127.0.0.1,localhost",
    )


class LoopbackSession(boto3.Session):
    def __init__(self, emulator_url: str, endpoints: Mapping[str, str] | None = None) -> None:
        """`endpoints` names the services that are not the emulator's."""
        core = botocore.session.Session(event_hooks=copy(_HOOKS), include_builtin_handlers=False)
        core.register_component("data_loader", MODELS)
        super().__init__(DUMMY_KEY, DUMMY_KEY, region_name=REGION, botocore_session=core)
        self._emulator_url, self._endpoints = emulator_url, endpoints or {}

    def client(self, service: str, *args: Any, **options: Any) -> Any:  # type: ignore[override]
        url = self._endpoints.get(service, self._emulator_url)
        return super().client(service, *args, **options | {"endpoint_url": url})  # type: ignore[call-overload]
