"""The base of every config: immutable, validated, and the same after a trip through JSON."""

from collections.abc import Mapping
from typing import Any, Self, get_args

import pydantic

from leafjax.errors import LeafjaxError, raise_if_any


class Settings(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    def override(self, changes: Mapping[str, Any]) -> Self:
        """A validated copy with new values at dotted names, such as `train.steps`."""
        tree = self.model_dump()
        for name, value in changes.items():
            *parents, leaf = name.split(".")
            node: Any = tree
            for parent in parents:
                node = node.get(parent) if isinstance(node, dict) else None
            if not isinstance(node, dict) or leaf not in node:
                raise LeafjaxError(f"There is no setting named {name}.")
            node[leaf] = value
        try:
            return self.model_validate(tree)
        except pydantic.ValidationError as error:
            raise_if_any(explain(error), "the config")
            raise

    def takes_text(self, name: str) -> bool:
        """Whether the setting at a dotted name is text, even where that looks like a number."""
        first, _, rest = name.partition(".")
        if (field := type(self).model_fields.get(first)) is None:
            return False
        if rest:
            return isinstance(inner := getattr(self, first), Settings) and inner.takes_text(rest)
        return str in (field.annotation, *get_args(field.annotation))

    def flat(self) -> dict[str, Any]:
        """Every value by its dotted name."""
        values: dict[str, Any] = {}
        for name, value in self:
            if isinstance(value, Settings):
                values |= {f"{name}.{inner}": item for inner, item in value.flat().items()}
            else:
                values[name] = value
        return values


def explain(error: pydantic.ValidationError) -> list[str]:
    return [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
