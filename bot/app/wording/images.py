"""What Slack, the terminal and alerts say about image tags."""

from bot.app.reports.images import Availability, Images
from bot.domain.versions.ordering import sort_key

DISTRO = "EKS Distro images: they are not the add-on's own"
NO_KUBERNETES_MANIFEST = "AWS publishes no Kubernetes manifest"
NO_IMAGE_MANIFEST = "its image manifest was not read"
AVAILABILITY = {
    Availability.INSTALLABLE: "installable",
    Availability.PUBLISHED: "published, not yet an EKS add-on",
    Availability.WITHDRAWN: "withdrawn: EKS no longer lists it as an add-on",
    Availability.UNKNOWN: "not known: the add-on catalogue was not read",
}


def headline(images: Images) -> str:
    rows = [row for listing in images.listings for row in listing.rows]
    if not rows:
        return "no tags were read" if images.unread else "no tag names a release"
    newest = max(rows, key=lambda row: sort_key(f"v{row.release}"))
    if newest.availability is Availability.UNKNOWN:
        return f"v{newest.release} is published; whether it is installable is not known"
    return f"v{newest.release} is {AVAILABILITY[newest.availability]}"
