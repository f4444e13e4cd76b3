"""The base of every config, which survives a trip through JSON, and tables of configs by name."""

import copy
import importlib.metadata
import pkgutil
from collections.abc import Mapping
from typing import Any, Self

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
            node[leaf] = value.model_dump() if isinstance(value, Settings) else copy.deepcopy(value)
        try:
            return self.model_validate(tree)
        except pydantic.ValidationError as error:
            raise_if_any(explain(error), "the config")
            raise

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


class Registry[Named: "Settings"]:
    """Another package adds a class with `register`, or with an entry point in `leafjax.KINDs`."""

    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        """`built_in` names classes as `module:Class`, so that only those in use are imported."""
        self._kind, self._built_in = kind, built_in
        self._registered: dict[str, type[Named]] = {}

    def register(self, new: type[Named]) -> type[Named]:
        """A class decorator. The class goes by the default of its setting `name`."""
        if (name := new.model_fields["name"].default) in self._built_in:
            raise LeafjaxError(f"leafjax has a {self._kind} named {name} already.")
        self._registered[name] = new
        return new

    def __getitem__(self, name: str) -> type[Named]:
        if name in self._built_in:
            return pkgutil.resolve_name(self._built_in[name])
        if name in self._registered:
            return self._registered[name]
        for entry in importlib.metadata.entry_points(group=f"leafjax.{self._kind}s", name=name):
            return entry.load()
        raise LeafjaxError(
            f"There is no {self._kind} named {name}, only {', '.join(self._built_in)}. "
            "Install the package that provides it."
        )

    def parse(self, value: Any) -> Any:
        """Settings from their dictionary. Anything else is left for pydantic to judge."""
        is_named = isinstance(value, Mapping) and "name" in value
        return self[str(value["name"])].model_validate(value) if is_named else value
