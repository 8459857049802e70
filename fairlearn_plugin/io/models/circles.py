"""skops cannot write an object that refers to itself, as one with requests for metadata does."""

import io
import pickle
from typing import Any


class _OwnersByName(pickle.Pickler):
    def reducer_override(self, part: Any) -> Any:
        if not type(part).__name__.endswith("MetadataRequest") or isinstance(part.owner, str):
            return NotImplemented
        # The owner serves only to word errors, and scikit-learn takes a name in its place.
        state = {**vars(part), "owner": type(part.owner).__name__}
        return object.__new__, (type(part),), state


def without_circles(model: Any) -> Any:
    """A copy in which each request names its owner. The pickle never leaves this function."""
    buffer = io.BytesIO()
    _OwnersByName(buffer).dump(model)
    return pickle.loads(buffer.getvalue())
