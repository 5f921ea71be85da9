"""The Bolt app and the Web API client.

A press is acknowledged without calling Slack back. Its private reply is queued for the notifier, in
a FIFO group for that person, so it does not wait behind a pass. Bolt's lazy listeners are not used,
because Bolt runs them even after a refusal and swallows their errors.
"""
