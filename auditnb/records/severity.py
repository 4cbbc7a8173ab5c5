"""The order in which findings are reported."""

from auditnb.records.audit import VERDICTS, Finding

_MIN_TOLERANCE = 1e-6


def get_severity_key(finding: Finding) -> tuple[int, int, int, float]:
    """Return a key that sorts the worst finding first.

    Fails rank `worse` before `better`, a changed label before a shifted score, and then by the
    proven bound in units of the tolerance. Other findings rank a proven gap first, then by the gap.
    """
    gap, low, high = finding.gap or 0, finding.low or 0, finding.high or 0
    tolerance = max(finding.tolerance, _MIN_TOLERANCE)
    is_favoured = finding.two_sided and gap < 0
    bound = -high if is_favoured else low
    if finding.verdict == "fail":
        return 0, is_favoured, finding.metric == "score_shift", -bound / tolerance
    size = -gap if is_favoured else gap
    rank = VERDICTS.index(finding.verdict) + finding.exempt
    return rank, bound <= 0, is_favoured, -size / tolerance
