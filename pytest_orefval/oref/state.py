"""The app works these out from its logs before it asks for a determination."""

from pytest_orefval.oref.payloads import Json


def without_override(clock: float, total: float, usual: float) -> Json:
    """Trio's custom variables, for the last day's dose and the usual one."""
    return {
        "date": clock,
        "currentTDD": round(total, 1),
        "past2hoursAverage": round(total, 1),
        "average_total_data": round(usual, 1),
        "weightedAverage": round(0.35 * total + 0.65 * usual, 1),
        "overridePercentage": 100,
        "smbMinutes": 30,
        "uamMinutes": 30,
        **dict.fromkeys(("overrideTarget", "duration", "start", "end"), 0),
        **dict.fromkeys(("useOverride", "unlimited", "advancedSettings", "isfAndCr", "isf", "cr"), False),
        **dict.fromkeys(("smbIsOff", "smbIsScheduledOff"), False),
    }
