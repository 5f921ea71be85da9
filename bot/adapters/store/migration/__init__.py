"""Moves a table from formats 1 and 2 to this one. No other code knows those formats.

Every function asks `marker` whether that is finished. Only the notifier loads the rest, which
`stages` puts in order.

Until it is done, the other functions only wake the notifier. It works for two minutes at a time,
and may be killed at any write or run twice at once.

    what was stored                          becomes
    a plan in flight, an open pull request,  the same, with a run for each cluster that has begun
      an offer and its votes
    a halted or paused plan                  a plan that has ended; its card offers the rest again
    a resumed plan whose retry EKS has not   a plan that has ended, since EKS would take a new
      taken yet                                request for the one that failed
    a halt, an open rollback, an upgrade     a hold, about which nobody is called
      that something undid
    votes from before the team's trouble     a new offer, which shows the hold
    what eksbot last did to an add-on        a run, which keeps the way back and the first
                                               approval that `auto` needs
    a skip, a cancel or a snooze             versions that `auto` leaves to a person
    a sentence about a pin, and a reply or   a code, and a key made from codes, so that nobody is
      comment keyed by its words               told again
    a record in pages                        one item, or chunks
    an item that cannot be decoded           itself, unreadable; for blocks and freezes, an
                                               unreadable `controls`

Archived cards and plans are moved too, so that old buttons still find them. Items whose layout has
not changed, such as the fleet and the audit log, are read as they are.
"""
