"""A stored item that cannot be decoded."""

from contextlib import contextmanager

from bot.adapters.store.items import key_of


@contextmanager
def damaged(bot, record):
    """Yields the item's name. At the end the item must be untouched, and is repaired."""
    dynamodb, key = bot.deployment.session.client("dynamodb"), key_of(record)
    table = {"TableName": bot.deployment.name}
    whole = dynamodb.get_item(**table, Key=key)["Item"]
    broken = whole | {"body": {"B": b"not what eksbot wrote"}}
    dynamodb.put_item(**table, Item=broken)
    yield f"{key['pk']['S']}/{key['sk']['S']}"
    assert dynamodb.get_item(**table, Key=key)["Item"] == broken
    dynamodb.put_item(**table, Item=whole)
