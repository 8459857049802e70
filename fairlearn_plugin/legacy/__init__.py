"""What files from earlier releases need. The living code knows nothing of their shapes.

A version 1 pickle names classes in modules that are gone. Each such name is served here as an
empty class that only collects the attributes, which `version_1` then translates.
"""

import sys
from functools import cache
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_RETIRED_MODULES = {
    f"fairlearn_plugin.{name}"
    for name in (
        "estimators.base",
        "estimators.calibration",
        "estimators.scored_rows",
        "estimators.scoring",
        "estimators.tuning",
        "privacy.learning",
        "rules.problem",
        "rules.tally",
    )
}


@cache
def _retired_class(name: str) -> type:
    if not name.lstrip("_")[:1].isupper():
        raise AttributeError(f"This module is retired, and has no attribute {name!r}.")
    return type(name, (), {})


class _RetiredModules:
    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _RETIRED_MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's own empty module will do."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _retired_class


def serve_retired_modules() -> None:
    sys.meta_path.append(_RetiredModules())
