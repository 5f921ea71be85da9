"""The clusters on which a step is in flight through the API."""

from msgspec import Struct


class Lock(Struct, frozen=True):
    """It is also one of its environment's `max_parallel` slots. Rollbacks have their own."""

    cluster: str
    plan: str
    environment: str
    rollback: bool = False


class Locks(Struct, frozen=True):
    """Every start writes this record, so two upgraders cannot each begin a canary."""

    held: tuple[Lock, ...] = ()
    rev: int = 0

    def on(self, cluster: str) -> list[Lock]:
        return [lock for lock in self.held if lock.cluster == cluster]
