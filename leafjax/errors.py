"""The one exception that entry points turn into a message instead of a traceback."""

from collections.abc import Iterable, Sequence

_MOST_PROBLEMS_LISTED, _MOST_NAMES = 30, 10


class LeafjaxError(Exception):
    """Something that the user can mend: a wrong call, unusable data or a failed run."""


def raise_if_any(problems: Sequence[str], where: object) -> None:
    """Report all the problems at once, so that they can be mended in one go."""
    if not problems:
        return
    lines = list(problems[:_MOST_PROBLEMS_LISTED])
    if len(problems) > len(lines):
        lines.append(f"and {len(problems) - len(lines)} more")
    raise LeafjaxError("\n  ".join([f"Problems in {where}:", *lines]))


def listed(names: Iterable[object], most: int = _MOST_NAMES) -> str:
    texts = list(map(str, names))
    return ", ".join(texts[:most] + ["..."] * (len(texts) > most))
