"""Record what diffprivlib's mechanisms are given and give back, and play it again."""

import contextlib
from dataclasses import dataclass
from unittest import mock

import numpy as np

from fairlearn_plugin.privacy import library


@dataclass
class Call:
    kind: str
    mechanism: object
    given: np.ndarray
    output: object

    @property
    def sensitivity(self):
        if self.kind == "Vector":
            return 2 * self.mechanism.data_sensitivity
        return getattr(self.mechanism, "sensitivity", 1)


def _given(kind, mechanism, value):
    if kind == "Vector":
        return value(np.zeros(mechanism.dimension))[1]
    return np.array(mechanism.utility if kind == "Exponential" else [value], dtype=float)


@contextlib.contextmanager
def tape(replay=None):
    calls = []

    def spy(kind):
        original = getattr(library, kind).randomise

        def randomise(mechanism, value=None):
            output = original(mechanism, value) if replay is None else replay[len(calls)].output
            calls.append(Call(kind, mechanism, _given(kind, mechanism, value), output))
            return output

        return mock.patch.object(getattr(library, kind), "randomise", randomise)

    with contextlib.ExitStack() as stack:
        for kind in (
            "Vector",
            "Geometric",
            "Laplace",
            "Binary",
            "ExponentialCategorical",
            "Exponential",
        ):
            stack.enter_context(spy(kind))
        yield calls


def privacy_loss(calls, neighbours):
    """The most that the two runs' log-likelihoods can differ; each move must be as declared."""
    moves = {}
    for call, other in zip(calls, neighbours, strict=True):
        moves.setdefault(id(call.mechanism), (call, []))[1].extend(call.given - other.given)
    loss = 0
    for call, move in moves.values():
        order = {"Vector": 2, "Geometric": 1, "Laplace": 1, "Exponential": np.inf}.get(call.kind, 0)
        distance = np.linalg.norm(move, order)
        assert distance <= call.sensitivity * (1 + 1e-9), call.kind
        loss += call.mechanism.epsilon * distance / call.sensitivity
    return loss
