"""Read anyone's decisions, and the outcomes beside them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..rules.arrays import check_length
from ..rules.groups import plain_label
from ..rules.labels import MAX_CLASSES, find_classes, find_positive, label_column, match_labels
from ..text.answers import conventional_pair


@dataclass(frozen=True)
class Decided:
    """Each row's decision, and its outcome if that is known, as codes of `labels`."""

    decisions: np.ndarray
    outcomes: np.ndarray | None
    labels: tuple[Any, ...]


def read_decided(y_pred: Any, y_true: Any, pos_label: Any) -> Decided:
    columns = {"y_pred": label_column(y_pred, "y_pred")}
    if y_true is not None:
        columns["y_true"] = label_column(y_true, "y_true")
        check_length(len(columns["y_true"]), "y_true", len(columns["y_pred"]))
    found = {name: _labels_in(values, name) for name, values in columns.items()}
    labels = list(dict.fromkeys(label for each in found.values() for label in each))
    # Two codings of the same classes must not pass as more classes.
    if len(labels) > max(2, *map(len, found.values())):
        raise ValueError(
            f"y_pred has the labels {found['y_pred']} and y_true has {found['y_true']}; write "
            "each outcome as the decision that it called for, so that both use the same labels."
        )
    if len(labels) > 2:
        name = max(found, key=lambda each: len(found[each]))
        classes = find_classes(columns[name], name, many=True)
        index, labels = find_positive(classes, pos_label), classes.tolist()
        codes = [match_labels(each, classes, index) for each in columns.values()]
    else:
        pos_label = _positive_label(labels, pos_label)
        labels = [next((each for each in labels if each != pos_label), None), pos_label]
        codes = [pd.Series(each).eq(pos_label).to_numpy() for each in columns.values()]
    return Decided(codes[0], None if y_true is None else codes[1], tuple(labels))


def _labels_in(values: np.ndarray, name: str) -> list[Any]:
    labels = [plain_label(label) for label in pd.unique(values)[: MAX_CLASSES + 1]]
    if any(isinstance(label, float) and not label.is_integer() for label in labels):
        raise ValueError(
            f"{name} holds scores or probabilities; pass labels, such as {name} > 0.5."
        )
    if len(labels) > MAX_CLASSES:
        raise ValueError(f"{name} has more than the limit of {MAX_CLASSES} classes; merge some.")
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
