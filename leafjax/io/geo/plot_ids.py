"""What each plot is called in its file."""

import collections
import logging
import re
from collections.abc import Sequence

from leafjax.errors import LeafjaxError

log = logging.getLogger(__name__)

Columns = dict[str, list[object]]

_OF_PLOTS = ("plot", "plotid", "plotname", "plotno", "plotnumber")
_MORE_OF_PLOTS = ("plotnr", "plotnum", "plotcode", "plotlabel", "plotidentifier", "idplot")
_NAMES = (*_OF_PLOTS, *_MORE_OF_PLOTS, "name", "id", "uniqueid")
_EXPORTED_KEYS = ("objectid", "fid", "ogc_fid")
_LONGEST_IN_A_SHAPEFILE = 10


def plot_names(columns: Columns, keys: Sequence[object], where: object) -> list[str]:
    """From the first id column that tells all plots apart, or else from the features' own `keys`.

    Only plots that have no ids at all are numbered.
    """
    faults: list[str] = []
    for column in sorted(filter(_meaning, columns), key=lambda c: _NAMES.index(_meaning(c))):
        names = _texts(columns[column])
        if (fault := _fault(names)) is None:
            if faults:
                log.warning("In %s, %s, so plots are named by %s.", where, faults[0], column)
            return names
        # GIS programs add an id that is empty or the same for all, and a name may be a variety's.
        meaning = _meaning(column)
        if (len(set(names)) > 1 and meaning != "name") or (names[0] and "plot" in meaning):
            faults.append(f"{column} {fault}")
    # An export leaves a database's key among the attributes, where the user sees it.
    exported = (_texts(columns[c]) for c in columns if c.lower() in _EXPORTED_KEYS)
    names = _texts(keys)
    if not any(names):
        names = next((each for each in exported if _fault(each) is None), names)
    elif fault := _fault(names):
        faults.append(f"the feature id {fault}")
    if faults:
        raise LeafjaxError(
            f"In {where}, {faults[0]}. Give each plot an id of its own, there or in a new "
            "attribute unique_id."
        )
    if any(names):
        return names
    log.warning("%s has no attribute like plot_id, so its plots are numbered in order.", where)
    return [str(position + 1) for position in range(len(keys))]


def _meaning(column: str) -> str:
    name, is_cut = re.sub(r"[\W_]", "", column).lower(), len(column) == _LONGEST_IN_A_SHAPEFILE
    return next((n for n in _NAMES if n == name or (is_cut and n.startswith(name))), "")


def _texts(values: Sequence[object]) -> list[str]:
    return ["" if value is None or not str(value).strip() else str(value) for value in values]


def _fault(names: list[str]) -> str | None:
    if "" in names:
        return f"is empty for feature {names.index('') + 1}"
    ((name, times),) = collections.Counter(names).most_common(1)
    return f"is {name} for {times} plots" if times > 1 else None
