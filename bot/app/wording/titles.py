"""The names by which people know add-ons."""

_TITLES = {
    "aws-ebs-csi-driver": "EBS CSI driver",
    "aws-efs-csi-driver": "EFS CSI driver",
    "coredns": "CoreDNS",
    "eks-pod-identity-agent": "Pod Identity Agent",
    "vpc-cni": "VPC CNI",
}


def title(addon: str) -> str:
    return _TITLES.get(addon, addon)
