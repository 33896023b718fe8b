"""The first way in which sets or measures differ from NACA's, put into words."""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pyroaring import BitMap

from stream_app import naca
from stream_app.contract.mirror import SetName, describe
from stream_app.core.kernels.bits import widened
from stream_app.core.kernels.roaring import to_bitmap
from stream_app.errors import quoted
from stream_app.service.reports import Difference, Source

_IDS_SHOWN = 20


def difference(source: Source, version: int, message: str) -> Difference:
    return Difference(
        source=source, version=version, set=None, missing=[], extra=[], message=message
    )


def in_sets(
    source: Source,
    version: int,
    present: BitMap,
    sets: Mapping[SetName, BitMap],
    ledger: naca.Ledger,
    result: naca.Result,
) -> Difference | None:
    for name in (None, *sorted(result.sets.keys() | sets.keys())):
        if name is None:
            found, right = present, bitmap_of(ledger.decision.everyone)
        else:
            found = sets.get(name, BitMap())
            right = bitmap_of(result.sets[name]) if name in result.sets else BitMap()
        if found != right:
            return _set_difference(source, version, name, right - found, found - right, ledger)
    return None


def in_measures(
    source: Source, version: int, found: Any, right: Any, path: tuple[str, ...] = ()
) -> Difference | None:
    if isinstance(found, dict) and isinstance(right, dict):
        for key in right | found if path else right:
            if first := in_measures(source, version, found.get(key), right.get(key), (*path, key)):
                return first
        return None
    right = float(right) if isinstance(right, Fraction) else right
    if found == right:
        return None
    values = f"is {quoted(found)} in the {source}, and should be {quoted(right)}"
    return difference(source, version, f"at version {version}, {'/'.join(path)} {values}")


def bitmap_of(packed: NDArray[np.uint8]) -> BitMap:
    return to_bitmap(widened(packed, len(packed) + -len(packed) % 8).view(np.uint64))


def _set_difference(
    source: Source,
    version: int,
    name: SetName | None,
    missing: BitMap,
    extra: BitMap,
    ledger: naca.Ledger,
) -> Difference:
    ids = _ids(missing[:_IDS_SHOWN], ledger), _ids(extra[:_IDS_SHOWN], ledger)
    faults = [
        f"{verb} {len(wrong):,} ({', '.join(map(quoted, shown))}"
        f"{', …' * (len(wrong) > len(shown))})"
        for verb, wrong, shown in (("lacks", missing, ids[0]), ("wrongly has", extra, ids[1]))
        if wrong
    ]
    subject = describe(name) if name else "the list of objects"
    message = f"at version {version}, {subject} in the {source} {' and '.join(faults)}"
    found = difference(source, version, message)
    found["set"] = name and {"model": name[0], "class": name[1], "set": name[2]}
    found["missing"], found["extra"] = ids
    return found


def _ids(positions: BitMap, ledger: naca.Ledger) -> list[str]:
    known = positions & BitMap(range(ledger.objects.size))
    strangers = [f"<position {position}>" for position in positions - known]
    return [*ledger.objects.ids(np.array(known.to_array(), np.int64)).to_pylist(), *strangers]
