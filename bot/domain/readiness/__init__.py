"""What stands between a cluster and a later Kubernetes minor.

Start at `checklist`, which `present_checks`, `addon_checks` and `cluster_checks` fill in.
"""
