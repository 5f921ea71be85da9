"""What Slack and the terminal both say about exposure. It is plain text."""

from bot.app.reports.cves import CveReport, ExposedVersion, Exposure
from bot.app.wording.phrases import count


def headline(report: CveReport) -> str:
    clusters, exposed = count(len(report.clusters), "cluster"), len(report.exposed)
    subject = report.id or "a known vulnerability"
    if exposed:
        return f"{exposed:,} of {clusters} {'is' if exposed == 1 else 'are'} exposed to {subject}"
    if report.id and report.known is None:
        return f"Nothing can be said of {report.id}: the advisories were not read"
    if report.id and not report.known:
        return f"{report.id} is not known to the Go vulnerability database, so nothing can be said"
    if report.unchecked:
        partly = f"{len(report.unchecked):,} of {clusters} could not be checked in full"
        return f"No match for {subject} in what was read, but {partly}"
    doubt = ", but not everything could be read" if report.unread or report.fleet_unread else ""
    return f"No match for {subject} in {clusters}{doubt}"


def tally(row: ExposedVersion) -> str:
    own = sum(exposure.vulnerability.own for exposure in row.exposures)
    libraries = f"{len(row.exposures) - own:,} in its libraries"
    found = f"{own:,} in its own code, {libraries if row.libraries_read else 'libraries not read'}"
    cleared = sum(bool(exposure.target_clears) for exposure in row.exposures)
    unknown = sum(exposure.target_clears is None for exposure in row.exposures)
    if not row.target:
        return found
    if unknown == len(row.exposures):
        return f"{found}; the target was not read"
    return f"{found}; the target clears {'at least ' if unknown else ''}{cleared:,}"


def way_out(row: ExposedVersion, exposure: Exposure) -> str:
    if exposure.target_clears:
        return "the target clears it"
    other = exposure.cleared_by
    said = f"{other} clears it" if other else "no offered build is known to clear it"
    if row.target and exposure.target_clears is None:
        return f"{said} (the target was not read)"
    return f"{said}, and is not the target" if other else said
