"""Failures that are ordered in advance, for a simulator to act out."""

import threading
from typing import Any

from msgspec import Struct


class _Order(Struct):
    kind: str
    times: int | None
    match: dict[str, str]


class FaultPlan:
    def __init__(self) -> None:
        self._orders: list[_Order] = []
        self._lock = threading.Lock()

    def add(self, kind: str, times: int | None, **match: str | None) -> None:
        """Fail the next `times` calls (all, if None) that have these attributes."""
        wanted = {name: value for name, value in match.items() if value is not None}
        with self._lock:
            self._orders.append(_Order(kind, times, wanted))

    def take(self, call: Any) -> str | None:
        with self._lock:
            for order in self._orders:
                if order.times != 0 and all(getattr(call, k) == v for k, v in order.match.items()):
                    if order.times is not None:
                        order.times -= 1
                    return order.kind
        return None

    def clear(self) -> None:
        with self._lock:
            self._orders.clear()
