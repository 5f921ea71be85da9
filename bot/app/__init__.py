"""Use cases, and the ports that they need.

The use cases are `poll`, `answer`, `announce`, `approve` and `advance`. None imports another: what
they share lies beside them. An adapter's own message, such as what AWS answered, is stored as it
came. Everything else is stored as a code, which `wording` turns into English.
"""
