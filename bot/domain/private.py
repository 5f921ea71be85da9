"""The base of a value that holds a secret."""

from msgspec import Struct


class Private(Struct, frozen=True):
    """Its fields stay out of logs and tracebacks."""

    def __repr__(self) -> str:
        return f"{type(self).__name__}(...)"
