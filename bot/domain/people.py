"""Who did something."""

from msgspec import Struct


class Person(Struct, frozen=True):
    id: str
    name: str


EKSBOT = Person("eksbot", "eksbot")
