"""Plant, time and group from the photos' paths."""

import logging
import re
from collections.abc import Sequence

from leafjax.errors import LeafjaxError, raise_if_any
from leafjax.io.tables import Row, column_name
from leafjax.series.dates import BEFORE_CLOCK, CAMERA_PREFIX, CAMERA_SUFFIX, MONTH
from leafjax.series.identity import NAME_COLUMNS, SKIPPED
from leafjax.series.times import UNIT, kind_of, unit_of

log = logging.getLogger(__name__)

_APART = "[-._ ]"
_MIDDLE = rf"(?:{_APART}\d\d?{_APART}|{_APART}?{MONTH}{_APART}?)"
_DATE_SHAPES = (
    rf"\d{{4}}{_MIDDLE}\d\d?|\d\d?{_MIDDLE}(?:19|20)\d\d|{MONTH}{_APART}?\d\d?,?{_APART}\d{{4}}"
    r"|1\d{9}(?:\.\d+|(?:\d{3}){0,3})(?!\d)|\d{8}|20\d\d_[01]\d[0-3]\d",
    rf"\d\d?{_MIDDLE}\d\d?|{MONTH}{_APART}?\d\d?{_APART}\d\d|\d{{6}}",
    rf"\d\d?{_APART}\d\d?|\d{{4,5}}|\d\d?{_APART}?{MONTH}|{MONTH}{_APART}?\d\d?",
)
"""With the whole year, with two digits of it, and with none. The first that fits is taken."""
_CLOCK = (
    r"(?:\d\d?[-.:_h]\d\d|\d{4})(?:[-.:_m]?\d\ds?)?(?:[-._]?\d{3,6})??"
    r"(?:\s?[ap]m)?(?:z|utc|\+\d\d[:_-]?\d\d)??(?!\d)"
)
_MOMENT = (
    rf"(?:{_CLOCK}|(?:\d\d?)?[ap]m|\d\d?h|morning|noon|afternoon|evening"
    r"|(?:mon|tues?|wed(?:nes)?|thu(?:rs)?|fri|sat(?:ur)?|sun)(?:day)?)(?![^\W_])"
)
_NUMBER = rf"(?:{UNIT}[-_ ]|[a-z]{{0,6}}?)\d+(?:\.\d+)?(?:[_ ]?{UNIT})??"


def placeholders_of(pattern: str) -> list[str]:
    return [column_name(name) for name in re.findall(r"\{(\w+)\}", pattern)]


def with_pattern(rows: Sequence[Row], pattern: str, group_by: Sequence[str]) -> list[Row]:
    """`{name}` takes any text within one folder or file name, and `*` skips some."""
    names = placeholders_of(pattern)
    known = *NAME_COLUMNS, *group_by, "year", "month"
    unknown = [n for n in names if n not in known and not kind_of(n)]
    if unknown or not (names or "*" in pattern):
        wrong = unknown[0] if unknown else pattern
        raise LeafjaxError(f"A pattern cannot use {wrong}. Try {{plant}}_{{date}}.jpg.")
    _check_units(pattern)
    images = list(dict.fromkeys(row.cells["image"] for row in rows))
    misfits = images
    for shape in _DATE_SHAPES:
        expression = _expression(pattern, shape, "?")
        found = _captured(expression, images, names)
        misfits = min(misfits, [image for image in images if not found[image]], key=len)
        if not misfits:
            break
    problems = [f"{image} does not fit it" for image in sorted(misfits)]
    raise_if_any(problems, f"the pattern {pattern}")

    _check_split(found, _expression(pattern, shape, ""), names, group_by)
    return [row.with_cells(found[row.cells["image"]], row.cells["image"]) for row in rows]


def _check_units(pattern: str) -> None:
    """Such as week{day}."""
    before = re.findall(rf"(?<![a-z}}])({UNIT})\{{(\w+)\}}", pattern.lower())
    after = re.findall(rf"\{{(\w+)\}}({UNIT})(?![a-z{{])", pattern.lower())
    for word, placeholder in [*before, *(pair[::-1] for pair in after)]:
        spelled, named = unit_of(word), kind_of(column_name(placeholder))
        if spelled != named and {spelled, named} <= {"day", "week", "hour", "minute"}:
            raise LeafjaxError(
                f"The pattern has {word} beside {{{placeholder}}}, so the unit is unclear. "
                f"Write {{{spelled}}}, or leave out the {word}."
            )


def _check_split(
    found: dict[str, dict[str, str]],
    greedy: re.Pattern[str],
    names: list[str],
    group_by: Sequence[str],
) -> None:
    """{group}_{plant} may split Col_0_p1 in two places. That matters if the groups then differ."""
    if len(words := [name for name in names if name in (*NAME_COLUMNS, *group_by)]) < 2:
        return
    others = _captured(greedy, list(found), names)
    unlike = (image for image in found if found[image] != others[image])
    twofold = [i for i in unlike if sum(found[i][word] != others[i][word] for word in words) > 1]
    if not twofold:
        return
    first, second = (", ".join(f"{w} {f[twofold[0]][w]}" for w in words) for f in (found, others))
    for word in set(words) - {"plant"}:
        pairs = {(found[image][word], others[image][word]) for image in found}
        if any(len(set(side)) < len(pairs) for side in zip(*pairs, strict=True)):
            raise LeafjaxError(
                f"{twofold[0]} fits the pattern in two ways: {first}; or {second}. Spell more of "
                f"the name in the pattern, or give the {word} in --metadata."
            )
    log.warning("%s fits the pattern in two ways, and is read as %s", twofold[0], first)


def _expression(pattern: str, date: str, lazy: str) -> re.Pattern[str]:
    pattern = pattern.replace("\\", "/")
    # A unit that the pattern spells beside {time} belongs to it, and is matched with it.
    spelled = rf"(?<![a-z]){UNIT}[-_ ]?(?=\{{time\}})|(?<=\{{time\}})[_ ]?{UNIT}(?![a-z{{])"
    pieces = re.split(r"(\{\w+\}|\*)", re.sub(spelled, "", pattern, flags=re.IGNORECASE))
    parts = [re.escape(piece) for piece in pieces]
    for i in range(1, len(pieces), 2):
        if pieces[i] == "*":
            follows_time = i > 1 and kind_of(column_name(pieces[i - 2][1:-1]))
            is_beside = follows_time and re.fullmatch(f"{_APART}?", pieces[i - 1])
            # A time of day or a weekday names no second series of photos.
            clock = f"(?:{_APART}?{_MOMENT})?" if is_beside else ""
            parts[i] = f"{clock}(?P<skip{i}>[^/]*?)"
        else:
            parts[i] = f"(?P<placeholder{i}>{_piece_for(column_name(pieces[i][1:-1]), date, lazy)})"
    return re.compile(rf"(?:.*/)?{''.join(parts)}(?:\.[a-z]+)?", re.IGNORECASE | re.DOTALL)


def _piece_for(name: str, date: str, lazy: str) -> str:
    """A time has its own shape, so that names around it may hold the separator too."""
    clock = rf"(?:{BEFORE_CLOCK}{_CLOCK})?{'?' if name == 'date' else ''}"
    stamp = rf"(?:{CAMERA_PREFIX})??(?<!\d)(?:{date}){clock}(?:{CAMERA_SUFFIX})??"
    if name in ("year", "month"):
        return r"\d{4}|\d\d" if name == "year" else rf"\d\d?|{MONTH}"
    if (kind := kind_of(name)) is None:
        return f"[^/]+{lazy}"
    return {"date": stamp, "time": f"{stamp}|{_CLOCK}|{_NUMBER}"}.get(kind, _NUMBER)


def _captured(
    expression: re.Pattern[str], images: Sequence[str], names: Sequence[str]
) -> dict[str, dict[str, str]]:
    """By image. Empty for one that does not fit."""
    named, skipped = (
        [group for group in expression.groupindex if group.startswith(kind)]
        for kind in ("placeholder", "skip")
    )
    found: dict[str, dict[str, str]] = {image: {} for image in images}
    for image, texts in found.items():
        if match := expression.fullmatch(image.replace("\\", "/")):
            for name, text in zip(names, map(match.group, named), strict=True):
                # As in {plant}/{plant}_{date}, or {tray}/{tray}/{plant} for trays in several rooms.
                is_new = texts.get(name, text) != text and name in NAME_COLUMNS
                texts[name] = f"{texts[name]} {text}" if is_new else text
            texts[SKIPPED] = "/".join(map(match.group, skipped))
    return found
