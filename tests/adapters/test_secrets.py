import pytest

from bot.adapters.secrets import Secrets
from bot.app.ports import Unavailable
from sandbox.memory.aws import MemoryAws


@pytest.fixture
def manager():
    return MemoryAws().session({}).client("secretsmanager")


@pytest.mark.parametrize("stored", ["xoxb-1", "[]", '"text"', "{"])
def test_a_secret_that_holds_no_json_object_is_empty(manager, stored):
    manager.create_secret(Name="slack", SecretString=stored)

    assert Secrets(manager).get("slack") == {}


def test_a_secret_that_is_not_configured_is_empty(manager):
    assert Secrets(manager).get("") == {}


def test_a_failed_read_is_not_kept(manager):
    secrets = Secrets(manager)
    with pytest.raises(Unavailable, match="ResourceNotFoundException"):
        secrets.get("slack")

    manager.create_secret(Name="slack", SecretString='{"key": "one"}')

    assert secrets.get("slack") == {"key": "one"}


def test_each_secret_is_kept_for_a_minute(manager, frozen_lambda):
    secrets = Secrets(manager)
    for name in ("slack", "github"):
        manager.create_secret(Name=name, SecretString=f'{{"key": "{name}"}}')
        assert secrets.get(name) == {"key": name}
    manager.put_secret_value(SecretId="slack", SecretString='{"key": "rotated"}')

    frozen_lambda(55)
    assert secrets.get("slack") == {"key": "slack"}
    frozen_lambda(6)
    assert secrets.get("slack") == {"key": "rotated"}


def test_a_malformed_secret_is_not_read_again_by_each_request(manager, frozen_lambda):
    secrets = Secrets(manager)
    manager.create_secret(Name="slack", SecretString="xoxb-1")
    assert secrets.get("slack") == {}
    manager.put_secret_value(SecretId="slack", SecretString='{"key": "mended"}')

    frozen_lambda(55)
    assert secrets.get("slack") == {}
    frozen_lambda(6)
    assert secrets.get("slack") == {"key": "mended"}
