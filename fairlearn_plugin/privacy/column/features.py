"""Features for the private group model. They come from X and y alone, so they cost nothing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD

from ...counts.arrays import Floats, Ints, reciprocal
from ...features.containers import count_rows
from ...fit.folds import CrossFitted
from ...fit.models.default_model import numeric_encoder
from ...fit.models.model_input import ModelInput, through
from ...storage.state import stored
from ..curator import sum_sensitivity

# These two bound time and memory: the covariance is dense, and so is the projected X.
_MAX_WIDTH = 300
_MAX_DIRECTIONS = 60
# A principal direction with less than this times the variance of the last is taken for noise.
_ABOVE_THE_REST = 1.5
_MAX_COLUMNS, _SURELY_RELATED = 10, 4.5
# In standard deviations, so that a few outliers cannot take a principal direction.
_CLIP = 3.0
# Together these keep a row's norm under 1 with room for rounding.
_INTERCEPT, _RADIUS = 0.3, 0.95
# How large a coefficient on these features is expected to be: across a radius of about 1, it takes
# a group's probability from a half to 0.95.
PRIOR_SCALE = 3.0


@stored("encoding")
@dataclass(frozen=True)
class Encoding:
    """What the outcome model sees of X, and its scores, as one dense matrix of like-sized columns.

    With no `encoder`, the scores are all that the model is known to reveal of X. A wide X is
    read along a few `axes`.
    """

    encoder: Any
    outcome_mean: float | Floats
    outcome_scale: float | Floats
    steps: tuple[Any, ...] = ()
    axes: Floats | None = None

    @classmethod
    def fit(cls, X: Any, codes: Ints, fitted: CrossFitted) -> tuple["Encoding", Any]:
        """Also returns the encoded X, for `join`."""
        seen, outcome = ModelInput.of(fitted.refit, X), fitted.scores
        spread = outcome.std(axis=0)
        bare = cls(None, outcome.mean(axis=0), spread + (spread == 0))
        if seen.is_blank or not seen.is_exact:
            return bare, bare.encode(X)
        steps = seen.raw_steps
        prepared = through(steps, X)
        encoder = numeric_encoder(prepared)
        encoded = encoder.fit_transform(prepared)
        if encoded.shape[1] <= _MAX_WIDTH:
            return replace(bare, encoder=encoder, steps=steps), encoded
        axes = _telling_axes(encoded, codes)
        return replace(bare, encoder=encoder, steps=steps, axes=axes), encoded @ axes

    def encode(self, X: Any) -> Any:
        if self.encoder is None:
            return np.zeros((count_rows(X), 0))
        encoded = self.encoder.transform(through(self.steps, X))
        return encoded if self.axes is None else encoded @ self.axes

    def join(self, encoded: Any, outcome: Floats) -> Floats:
        dense = encoded.toarray() if sparse.issparse(encoded) else encoded
        standard = (outcome - self.outcome_mean) / self.outcome_scale
        joined = np.nan_to_num(np.column_stack([dense, standard]), copy=False)
        return joined.clip(-_CLIP, _CLIP, out=joined)


def _telling_axes(encoded: Any, codes: Ints) -> Floats:
    """The principal directions that stand out, and the columns that tell more of the label.

    Every other axis would add noise to these, and is unlikely to tell the group.
    """
    found = TruncatedSVD(min(_MAX_DIRECTIONS, encoded.shape[0]), random_state=0).fit(encoded)
    variances = found.explained_variance_
    axes = found.components_[variances > _ABOVE_THE_REST * variances.min()].T
    design, labels = np.c_[np.ones(len(codes)), encoded @ axes], np.eye(codes.max() + 1)[codes]
    residuals = labels - design @ np.linalg.lstsq(design, labels, rcond=None)[0]
    squares = encoded.multiply(encoded) if sparse.issparse(encoded) else encoded**2
    deviations = np.sqrt(squares.T @ residuals**2)
    z_scores = (np.abs(encoded.T @ residuals) * reciprocal(deviations)).max(axis=1)
    best = np.argsort(-z_scores)[: min(_MAX_COLUMNS, (z_scores > _SURELY_RELATED).sum())]
    return np.c_[axes, np.arange(len(axes))[:, None] == best]


@stored("projection")
@dataclass(frozen=True)
class Projection:
    """The leading principal directions and an intercept, with rows clipped to norm 1."""

    centre: Floats
    directions: Floats
    radius: float

    @classmethod
    def fit(cls, matrix: Floats, epsilon: float, n_groups: int) -> "Projection":
        """Each direction adds noise to all the others, so keep those that can stand out from it.

        A coefficient of the expected size moves its direction's sum by PRIOR_SCALE times the
        direction's information. It is kept if that is twice the noise at that width.

        Rows are divided by a radius and clipped to norm 1. Information falls as 1 / radius², so
        the radius is the largest that leaves the mean direction 20 times the noise, where a
        coefficient is known to about 0.05. It lies between the median norm and the largest.
        """
        centre = matrix.mean(axis=0)
        centred = matrix - centre
        variances, directions = np.linalg.eigh(centred.T @ centred)
        variances = variances[::-1][:_MAX_DIRECTIONS].clip(0)
        directions = directions[:, ::-1][:, :_MAX_DIRECTIONS]
        shares = variances / np.maximum(np.cumsum(variances), 1e-300)
        information = len(matrix) * shares * group_variance(n_groups)
        noise = noise_deviation(np.arange(len(shares)) + 2, epsilon, n_groups)
        width = max(int((PRIOR_SCALE * information > 2 * noise).sum()), 1)
        norms = np.linalg.norm(centred @ directions[:, :width], axis=1)
        # Clipping bends a truly logistic model, so clip no more than the noise makes worthwhile.
        affordable = np.sqrt(np.mean(norms**2) * information[:width].mean() / noise[width - 1] / 20)
        radius = np.clip(affordable, np.median(norms), norms.max())
        return cls(centre, directions[:, :width].copy(), float(radius) or 1.0)

    def transform(self, matrix: Floats) -> Floats:
        projected = matrix @ self.directions - self.centre @ self.directions
        norms = np.linalg.norm(projected, axis=1, keepdims=True)
        scaled = _RADIUS * projected / np.maximum(norms, self.radius)
        return np.column_stack([np.full(len(matrix), _INTERCEPT), scaled])


def group_variance(n_groups: int) -> float:
    """The variance of a group's indicator, were the groups equal."""
    return (n_groups - 1) / n_groups**2


def released_size(width: Any, n_groups: int) -> Any:
    return width * (1 if n_groups == 2 else n_groups)


def noise_deviation(width: Any, epsilon: float, n_groups: int) -> Any:
    """Of each released sum, for features of this width."""
    return np.sqrt(released_size(width, n_groups) + 1) * sum_sensitivity(n_groups) / epsilon
