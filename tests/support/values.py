"""Changing a simulator's state from a test."""


def assign(target, **values):
    for name, value in values.items():
        setattr(target, name, value)
