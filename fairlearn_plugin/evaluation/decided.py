"""Read anyone's decisions, and the outcomes beside them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..io.target import conventional_pair
from ..rules.arrays import Bools, check_length
from ..rules.groups import plain_label
from ..rules.labels import label_column

_SHOWN = 5


@dataclass(frozen=True)
class Decided:
    """Which rows were given `pos_label`, and which truly have it, if that is known."""

    selected: Bools
    positive: Bools | None
    pos_label: Any


def read_decided(y_pred: Any, y_true: Any, pos_label: Any) -> Decided:
    columns = {"y_pred": label_column(y_pred, "y_pred")}
    if y_true is not None:
        columns["y_true"] = label_column(y_true, "y_true")
        check_length(len(columns["y_true"]), "y_true", len(columns["y_pred"]))
    found = {name: _two_labels(values, name) for name, values in columns.items()}
    labels = list(dict.fromkeys(label for each in found.values() for label in each))
    if len(labels) > 2:
        raise ValueError(
            f"y_pred has the labels {found['y_pred']} and y_true has {found['y_true']}; write "
            "each outcome as the decision that it called for, so that both use the same two."
        )
    pos_label = _positive_label(labels, pos_label)
    selected, *positive = (pd.Series(each).eq(pos_label).to_numpy() for each in columns.values())
    return Decided(selected, positive[0] if positive else None, pos_label)


def _two_labels(values: np.ndarray, name: str) -> list[Any]:
    distinct = pd.unique(values)
    labels = [plain_label(label) for label in distinct[: _SHOWN + 1]]
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        raise ValueError(
            f"{name} holds scores or probabilities; pass labels, such as {name} > 0.5."
        )
    if len(labels) > 2:
        shown = ", ".join(map(repr, labels[:_SHOWN])) + (", ..." if len(labels) > _SHOWN else "")
        raise ValueError(
            f"audit takes two classes, and {name} has {len(distinct)} ({shown}); merge them into "
            "the one of interest and the rest."
        )
    return labels


def _positive_label(labels: list[Any], pos_label: Any) -> Any:
    """With a single label, everyone had the same decision, and the positive one may be absent."""
    if pos_label is not None:
        if len(labels) == 2 and pos_label not in labels:
            raise ValueError(
                f"pos_label={pos_label!r} is not among the labels {labels}; pass one of them."
            )
        return plain_label(pos_label)
    pair = conventional_pair(labels)
    if pair is None:
        raise ValueError(
            f"The labels are {labels}, and nothing says which decision is the benefit; name it "
            "with pos_label."
        )
    return pair[0]
