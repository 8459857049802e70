"""Choose the methods and properties that a class's reference page shows."""

from typing import Any

from sphinx.application import Sphinx

# One part of the package calls these on another, and they take or return its internal values.
_INTERNAL = {
    "adopt",
    "chance",
    "learn_and_score",
    "mean_score",
    "merit",
    "read_settings",
    "unfitted_copy",
}
# Users only construct constraints and objectives. Their methods are for the solver.
_SOLVER_MODULES = {
    f"fairlearn_plugin.rules.{name}" for name in ("constraints", "goals", "limits", "parity")
}


def _skip(app: Sphinx, kind: str, name: str, member: Any, skip: bool, options: Any) -> bool:
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    module = str(getattr(function, "__module__", ""))
    # What is inherited from scikit-learn or diffprivlib is in their manuals.
    is_ours = module.startswith("fairlearn_plugin")
    return skip or not is_ours or name in _INTERNAL or module in _SOLVER_MODULES


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("autodoc-skip-member", _skip)
    return {"parallel_read_safe": True}
