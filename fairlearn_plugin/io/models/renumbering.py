"""Rewrite a skops archive so that it says nothing but what the model holds.

skops names objects by their addresses in memory, which depend on what the process did before, as
with the private rows of a fit. It also records the time, and which equal values were one object.
"""

import io
import json
import zipfile
from pathlib import PurePath
from typing import Any

_SCHEMA = "schema.json"
# These cannot change, so it makes no difference whether two equal ones are one object.
_VALUES = {"JsonNode", "TupleNode", "BytesNode", "TypeNode", "FunctionNode", "DTypeNode"}


def renumbered(content: bytes, added: dict[str, str]) -> bytes:
    """The archive with objects and parts numbered in order, and with the `added` parts."""
    numbers: dict[int, int] = {}
    names: dict[bytes, str] = {}
    archive = zipfile.ZipFile(io.BytesIO(content))

    def renumber(node: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(node.get("__loader__"), str):
            return node
        address = node.pop("__id__", None)
        if address and not _is_value(node):
            node["__id__"] = numbers.setdefault(address, len(numbers) + 1)
        if "file" in node:
            name = f"{len(names)}{PurePath(node['file']).suffix}"
            node["file"] = names.setdefault(archive.read(node["file"]), name)
        if node["__loader__"] == "SetNode":
            node["content"].sort(key=json.dumps)
        return node

    schema = json.dumps(json.loads(archive.read(_SCHEMA), object_hook=renumber))
    parts = {name: part for part, name in names.items()} | {_SCHEMA: schema} | added
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as rewritten:
        for name, part in parts.items():
            rewritten.writestr(zipfile.ZipInfo(name), part, zipfile.ZIP_DEFLATED)  # Dated 1980.
    return copy.getvalue()


def _is_value(node: dict[str, Any]) -> bool:
    is_scalar = node["__loader__"] == "NdArrayNode" and node["__class__"] != "ndarray"
    return is_scalar or node["__loader__"] in _VALUES
