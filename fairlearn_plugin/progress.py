"""Progress on standard error: a bar in a terminal or notebook, and plain lines in a log."""

import sys
import time
import warnings
from collections.abc import Iterable, Iterator, Sequence, Sized
from typing import Any, TypeVar

from sklearn.utils.parallel import Parallel

with warnings.catch_warnings():
    # In a notebook without widgets tqdm warns on import, though its text bar does as well.
    warnings.filterwarnings("ignore", "IProgress not found")
    from tqdm.auto import tqdm

Item = TypeVar("Item")

_SECONDS_BETWEEN_LINES = 60


def tracked(
    items: Iterable[Item], title: str, total: int = 0, verbose: bool = True
) -> Iterable[Item]:
    """The same items, counted as they are taken. `total` is for items without a length."""
    if not verbose:
        return items
    total = len(items) if isinstance(items, Sized) else total
    # With disable=None, tqdm turns itself off unless someone can watch it.
    bar = tqdm(items, title, total, disable=None)
    return _logged(items, title, total) if bar.disable else bar


def run_jobs(jobs: Sequence[Any], title: str, n_jobs: int | None, verbose: bool) -> list[Any]:
    """The results of scikit-learn's `delayed` jobs, under any of joblib's backends."""
    try:
        parallel = Parallel(n_jobs=n_jobs, return_as="generator")
    except ValueError:  # The backend "multiprocessing" gives all its results at once.
        parallel = Parallel(n_jobs=n_jobs)
    return list(tracked(parallel(jobs), title, len(jobs), verbose))


def _logged(items: Iterable[Item], title: str, total: int) -> Iterator[Item]:
    print(f"{title}: {total} to do", file=sys.stderr)
    last_line = time.monotonic()
    for done, item in enumerate(items, 1):
        yield item
        if time.monotonic() - last_line >= _SECONDS_BETWEEN_LINES:
            print(f"{title}: {done} of {total} done", file=sys.stderr)
            last_line = time.monotonic()
