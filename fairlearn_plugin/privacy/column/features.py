"""Features for the private group model. They come from X and y alone, so they cost nothing."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.pipeline import make_pipeline

from ...counts.arrays import Floats
from ...features.containers import count_rows
from ...fit.folds import CrossFitted
from ...fit.models.default_model import numeric_encoder
from ...fit.models.model_input import ModelInput, through
from ...storage.state import stored
from ..curator import sum_sensitivity

# These two bound time and memory: the covariance is dense, and so is the projected X.
_MAX_WIDTH = 300
_MAX_DIRECTIONS = 60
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

    With no `encoder`, the scores are all that the model is known to reveal of X.
    """

    encoder: Any
    outcome_mean: float | Floats
    outcome_scale: float | Floats
    steps: tuple[Any, ...] = ()

    @classmethod
    def fit(cls, X: Any, fitted: CrossFitted) -> tuple["Encoding", Any]:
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
        if encoded.shape[1] > _MAX_WIDTH:
            narrow = TruncatedSVD(min(_MAX_DIRECTIONS, encoded.shape[0]), random_state=0)
            encoder, encoded = make_pipeline(encoder, narrow), narrow.fit_transform(encoded)
        return replace(bare, encoder=encoder, steps=steps), encoded

    def encode(self, X: Any) -> Any:
        if self.encoder is None:
            return np.zeros((count_rows(X), 0))
        return self.encoder.transform(through(self.steps, X))

    def join(self, encoded: Any, outcome: Floats) -> Floats:
        dense = encoded.toarray() if sparse.issparse(encoded) else encoded
        standard = (outcome - self.outcome_mean) / self.outcome_scale
        joined = np.nan_to_num(np.column_stack([dense, standard]), copy=False)
        return joined.clip(-_CLIP, _CLIP, out=joined)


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
