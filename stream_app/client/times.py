"""Versions, dates and durations, as users give them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from numbers import Integral

from stream_app.errors import BadInput, quoted

# A version, or a date or a time as an object or in ISO 8601.
When = int | str | date

_END_OF_DAY = time(23, 59, 59, 999_000, fold=1)
_DAY = 86_400
# Months and years are the longest there are, so that never less is kept than was asked for.
_UNITS = {
    "s|secs?|seconds?": 1,
    "mins?|minutes?": 60,
    "h|hours?": 3600,
    "d|days?": _DAY,
    "w|weeks?": 7 * _DAY,
    "mo|months?": 31 * _DAY,
    "y|years?": 366 * _DAY,
}


def version_or_instant(given: object, whole_day: bool = False) -> int | datetime:
    """A date means its end, or to take in the `whole_day` its start. No zone means local time.

    >>> version_or_instant("12"), version_or_instant("2027-01-04 09:30Z").isoformat()
    (12, '2027-01-04T09:30:00+00:00')
    """
    if isinstance(given, Integral) and not isinstance(given, bool):
        return int(given)
    if isinstance(given, str) and re.fullmatch(r"\s*-?[0-9]{1,18}\s*", given):
        return int(given)
    moment = _parsed(given.strip().upper()) if isinstance(given, str) else given
    # Systems cannot give the local zone of every year.
    if isinstance(moment, date) and 1970 <= moment.year < 3000:
        if isinstance(moment, datetime):
            return _with_zone(moment)
        return datetime.combine(moment, time() if whole_day else _END_OF_DAY).astimezone()
    examples = "such as 12, 2027-01-04, 2027-01-04T09:30 or 2027-01-04T09:30+01:00"
    raise BadInput(f"{quoted(given)} is not a version, a date or a time, {examples}.")


def seconds_in(duration: object) -> float:
    """A number needs its unit, and "m" is none, as it could mean minutes or months.

    >>> seconds_in("30d"), seconds_in("1.5 hours"), seconds_in(0)
    (2592000.0, 5400.0, 0.0)
    """
    if isinstance(duration, timedelta) and duration >= timedelta(0):
        return duration.total_seconds()
    if type(duration) in (str, int):
        given = re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([a-z]*)", str(duration).strip().lower())
        if given and not float(given[1]) and not given[2]:
            return 0.0
        for unit, seconds in _UNITS.items():
            if given and re.fullmatch(unit, given[2]):
                return float(given[1]) * seconds
    examples = "0, or a number and one of s, min, h, d, w, mo and y, as in 30d"
    raise BadInput(f"{quoted(duration)} is not a duration. Give {examples}.")


def _parsed(text: str) -> date | None:
    for kind in (date, datetime):
        with suppress(ValueError):
            return kind.fromisoformat(text)
    return None


def _with_zone(moment: datetime) -> datetime:
    if moment.tzinfo is not None:
        return moment
    first, second = (moment.replace(fold=fold).astimezone() for fold in (0, 1))
    if first != second:
        unclear = f"The clocks changed at {moment.isoformat()}, so it is no single instant"
        raise BadInput(f"{unclear}. Give its zone, as in {first.isoformat()}.")
    return first
