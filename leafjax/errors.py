"""The one exception that entry points turn into a message instead of a traceback."""

from collections.abc import Sequence

_MOST_PROBLEMS_LISTED = 30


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
