"""Filling the HTML templates. Users' text is escaped."""

from typing import Any

import jinja2

from leafjax.io.arrays import Points


def render(template: str, **values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("leafjax.report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters["dots"] = _dots
    templates.filters["size"] = _size
    return templates.get_template(template).render(**values)


def _size(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _dots(points: Points | None) -> str:
    """One SVG path for all points: an element for each would slow a page of thousands."""
    return "".join(f"M{x:.1f} {y:.1f}h0" for x, y in ([] if points is None else points.tolist()))
