"""How the file of a fit was read, kept so that later files are read in the same way."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from sklearn.compose import ColumnTransformer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

from ...preprocessing import TableEncoder
from ...text.spelling import label_key
from ..messages import InputError
from .columns import ColumnFormat


@dataclass(frozen=True)
class Schema:
    """The format of each feature and of each sensitive column, by name and in order.

    `labels` are the target's spellings. `encoding` is the one that the user named, if any. A fit
    that read its cells `as_stored` kept their escapes, and each duration in the file's own unit.
    """

    features: dict[str, ColumnFormat]
    groups: dict[str, ColumnFormat] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    separator: str = ""
    encoding: str | None = None
    as_stored: bool = False

    def to_plain(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> Self:
        formats: dict[str, Any] = {
            part: {name: ColumnFormat(**each) for name, each in plain[part].items()}
            for part in ("features", "groups")
        }
        # Version 0.2 read every file so, and did not say.
        unstated: dict[str, Any] = {"as_stored": True}
        return cls(**(unstated | plain | formats))


def schema_of(model: Any) -> Schema:
    """For a model fitted in Python: categories where its encoders or its domain have some."""
    names = getattr(model, "feature_names_in_", None)
    if names is None or (model.aware_ and not all(model.sensitive_names_)):
        raise InputError(
            "The model was fitted on columns without names, so a file cannot be matched to it. "
            "Fit it on data frames, or with fairlearn-plugin fit."
        )
    categories = dict(_categories(model.estimator_))
    if isinstance(domain := getattr(model, "domain", None), Mapping):
        categories = {name: each for name, each in domain.items() if isinstance(each, list)}
    number = ColumnFormat("number", "", meanings={"true": 1, "false": 0})
    features = {name: _labels(categories[name]) if name in categories else number for name in names}
    if not model.aware_:
        return Schema(features)
    groups = [each if isinstance(each, tuple) else (each,) for each in model.groups_.tolist()]
    by_column = zip(model.sensitive_names_, zip(*groups, strict=True), strict=True)
    return Schema(features, {name: _labels(list(values)) for name, values in by_column})


def _labels(values: list[Any]) -> ColumnFormat:
    known = [each for each in values if each is not None and each == each]
    return ColumnFormat(
        "label", meanings={label_key(str(each)): each for each in known}, categories=known
    )


def _categories(step: Any) -> Iterator[tuple[str, list[Any]]]:
    names = getattr(step, "feature_names_in_", None)
    if isinstance(step, FrozenEstimator):
        yield from _categories(step.estimator)
    elif isinstance(step, Pipeline):
        yield from _pipeline_categories(step)
    elif isinstance(step, ColumnTransformer):
        for _, part, _ in step.transformers_:
            yield from _categories(part)
    elif isinstance(step, TableEncoder) and names is not None:
        yield from ((names[at], values) for at, values in step.categories_.items())
    elif hasattr(step, "categories_") and names is not None:
        yield from zip(names, (each.tolist() for each in step.categories_), strict=True)


def _pipeline_categories(pipeline: Pipeline) -> Iterator[tuple[str, list[Any]]]:
    names = getattr(pipeline, "feature_names_in_", ())
    for _, step in pipeline.steps:
        found = getattr(step, "categories_", None)
        # An imputer before an encoder keeps the columns, and drops their names.
        if isinstance(found, list) and len(found) == len(names):
            yield from zip(names, (each.tolist() for each in found), strict=True)
        elif getattr(step, "feature_names_in_", None) is not None:
            yield from _categories(step)
