"""Share the keywords of `fit` between the estimator and the splitter."""

from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)
from sklearn.utils.validation import has_fit_parameter

from .models.learners import is_scikit_learns

# These reach the classifier by its own requests, and it hands them to the parts that ask.
_OWN = {"sample_weight", "sensitive_features", "control_features", "keys"}


def metadata_router(classifier: Any) -> MetadataRouter:
    """The classifier's own requests, and those of its estimator and its splitter."""
    router = MetadataRouter(owner=type(classifier).__name__).add_self_request(classifier)
    parts = [("estimator", classifier.estimator, "fit"), ("splitter", classifier.cv, "split")]
    for role, part, method in parts:
        request = MetadataRequest(owner=type(part).__name__)
        for name in sorted(requested_names(part, method) - _OWN):
            getattr(request, method).add_request(param=name, alias=True)
        router.add(
            method_mapping=MethodMapping().add(caller="fit", callee=method), **{role: request}
        )
    return router


def requested_names(part: Any, method: str) -> set[str]:
    """The keywords, as the caller spells them, that `part` or anything inside it has asked for."""
    try:
        routing = get_routing_for_object(part)
    except NotImplementedError:
        return set()
    if isinstance(routing, MetadataRouter):
        return {
            name
            for _, route in routing
            for pair in route.mapping
            if pair.caller == method
            for name in requested_names(route.router, pair.callee)
        }
    requests = getattr(routing, method).requests.items()
    names = {name if alias is True else alias for name, alias in requests}
    return {name for name in names if isinstance(name, str) and name.isidentifier()}


def requested_columns(estimator: Any, cv: Any, columns: dict[str, Any]) -> dict[str, Any]:
    """Those of the classifier's own arguments that its parts have asked for, with routing on."""
    if not get_config()["enable_metadata_routing"]:
        return {}
    names = requested_names(estimator, "fit") | requested_names(cv, "split")
    return {name: value for name, value in columns.items() if name in names and value is not None}


def splitter_keywords(cv: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    """The arguments for `cv.split`."""
    taken = {name: keywords[name] for name in _splitter_names(cv) & keywords.keys()}
    return _without_aliases(cv, "split", taken)


def estimator_keywords(estimator: Any, cv: Any, keywords: dict[str, Any]) -> dict[str, Any]:
    """The arguments for `estimator.fit`: all but those that only the splitter wants."""
    if not keywords:
        return {}
    for_splitter = _splitter_names(cv) - requested_names(estimator, "fit")
    kept = {
        name: value
        for name, value in keywords.items()
        if name not in for_splitter
        or (hasattr(estimator, "fit") and has_fit_parameter(estimator, name))
    }
    return _without_aliases(estimator, "fit", kept)


def _splitter_names(cv: Any) -> set[str]:
    if isinstance(cv, str) or not hasattr(cv, "split"):
        return set()
    # scikit-learn's splitters say whether they use groups; anyone else's may, without saying so.
    unsaid = set() if is_scikit_learns(cv) else {"groups"}
    return requested_names(cv, "split") or unsaid


def _without_aliases(part: Any, method: str, keywords: dict[str, Any]) -> dict[str, Any]:
    if not keywords or not get_config()["enable_metadata_routing"]:
        return keywords
    requested = requested_names(part, method) & keywords.keys()
    if not requested:
        return keywords
    mapping = MethodMapping().add(caller="fit", callee=method)
    router = MetadataRouter(owner="fit").add(part=part, method_mapping=mapping)
    routed = router.route_params(caller="fit", params={name: keywords[name] for name in requested})
    others = {name: value for name, value in keywords.items() if name not in requested}
    return {**others, **routed["part"][method]}
