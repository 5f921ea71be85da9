"""Moves a table from formats 1 and 2 to this one. No other code knows those formats.

Every function asks `marker` whether that is finished. Only the notifier loads the rest, which
`stages` puts in order.
"""
