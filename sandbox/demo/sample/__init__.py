"""What the demo starts with: a configuration, a catalogue, clusters and people.

With --config, the sample clusters move to that file's accounts and regions, and take the tags and
names that it matches. Its approvers become the page's users, and its `alarms` exist, quiet, in each
of its accounts and regions. With --catalogue, the clusters are a few versions behind it; that
output has no schemas, so any configuration fits.
"""
