"""The one DynamoDB table.

It is read by key or by query, and never scanned. Every write is conditional on the revision that
was read. `items` has the layout; start there. An item of a later format or an unknown kind is
refused with a clear error, and left as it is.
"""
