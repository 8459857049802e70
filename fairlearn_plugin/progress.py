"""Run jobs, with a bar of their progress on standard error."""

import warnings
from collections.abc import Sequence
from typing import Any

from sklearn.utils.parallel import Parallel

with warnings.catch_warnings():
    # In a notebook without widgets tqdm warns on import, though its text bar does as well.
    warnings.filterwarnings("ignore", "IProgress not found")
    from tqdm.auto import tqdm


def run_jobs(jobs: Sequence[Any], title: str, n_jobs: int | None, verbose: bool) -> list[Any]:
    """The results of scikit-learn's `delayed` jobs, under any of joblib's backends."""
    try:
        parallel = Parallel(n_jobs=n_jobs, return_as="generator")
    except ValueError:  # The backend "multiprocessing" gives all its results at once.
        parallel = Parallel(n_jobs=n_jobs)
    return list(tqdm(parallel(jobs), title, len(jobs), disable=not verbose))
