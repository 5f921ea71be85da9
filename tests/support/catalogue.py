"""A small catalogue with the shape of AWS's: many builds of a release, defaults that trail the
latest, lines that only some minors are offered, and a vendor that has fallen behind."""

from tests.domain.versions.samples import v

ISTIO = "solo-io_istio-distro"

# An add-on, its Kubernetes minors, and their versions. `1.2.3-4` is `v1.2.3-eksbuild.4`, and a
# star marks the default.
_LISTED = (
    ("coredns", "1.33 1.34", "1.12.1-2 1.12.4-1 1.12.4-6 1.12.4-10 1.12.4-18*"),
    ("coredns", "1.33 1.34", "1.13.2-10 1.13.2-11 1.13.2-17 1.13.2-21"),
    ("coredns", "1.35", "1.13.2-10 1.13.2-11* 1.13.2-17 1.13.2-21"),
    ("coredns", "1.35", "1.14.2-4 1.14.3-2 1.14.3-3 1.14.3-9 1.14.3-14"),
    ("coredns", "1.36", "1.14.2-4 1.14.3-2 1.14.3-3* 1.14.3-9 1.14.3-14"),
    ("kube-proxy", "1.33 1.34 1.35", "1.33.10-11 1.33.10-13 1.33.10-17 1.33.10-18* 1.33.10-19"),
    ("kube-proxy", "1.34 1.35 1.36", "1.34.6-11 1.34.6-13 1.34.6-17 1.34.6-18* 1.34.6-19"),
    ("kube-proxy", "1.35 1.36", "1.35.3-11 1.35.3-13 1.35.3-17 1.35.3-18* 1.35.3-19"),
    ("kube-proxy", "1.36", "1.36.0-13 1.36.0-14* 1.36.0-15"),
    ("vpc-cni", "1.33 1.34 1.35 1.36", "1.20.4 1.21.0 1.21.2-2 1.22.2 1.22.3 1.22.4-3* 1.23.0"),
    ("aws-ebs-csi-driver", "1.33 1.34 1.35 1.36", "1.62.0 1.63.0 1.63.1 1.64.0*"),
    ("eks-pod-identity-agent", "1.33 1.34 1.35 1.36", "1.3.10-1 1.3.10-2 1.3.10-3* 1.4.0"),
    (ISTIO, "1.33", "1.26.3 1.27.0*"),
)


def list_catalogue(eks):
    """Replaces whatever the simulator listed."""
    eks.set_catalogue([])
    for addon, minors, versions in _LISTED:
        list_versions(eks, addon, minors, versions)


def list_versions(eks, addon, minors, versions, **options):
    for short in versions.split():
        default = short.endswith("*")
        eks.release(addon, v(short.removesuffix("*")), minors.split(), default=default, **options)
