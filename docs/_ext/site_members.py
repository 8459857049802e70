"""Choose the methods and properties that a class's reference page shows."""

from typing import Any

from sphinx.application import Sphinx

# Users are handed these and never construct them.
_RESULTS = {"Audit", "Certificate", "Comparison", "Frontier", "Rule"}


def _skip(app: Sphinx, kind: str, name: str, member: Any, skip: bool, options: Any) -> bool:
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    module = str(getattr(function, "__module__", ""))
    # What is inherited from scikit-learn or diffprivlib is in their manuals.
    is_ours = module.startswith("fairlearn_plugin")
    return skip or not is_ours


def _signature(app: Sphinx, kind: str, name: str, *_: Any) -> tuple[str, None] | None:
    return ("", None) if kind == "class" and name.rpartition(".")[2] in _RESULTS else None


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("autodoc-skip-member", _skip)
    app.connect("autodoc-process-signature", _signature, priority=400)  # before numpydoc's
    return {"parallel_read_safe": True}
