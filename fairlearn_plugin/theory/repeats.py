"""The sizes and seeds of repeated training sets."""

from collections.abc import Iterable
from typing import Any

from ..counts.arrays import check_count
from ..fit.settings import fitting_generator
from .population import Population

# Smaller samples often lack a class or a group.
_FEWEST_ROWS = 50


def check_population(population: Any) -> None:
    if not isinstance(population, Population):
        raise TypeError(
            f"population must be a Population, since the true probabilities are needed; got "
            f"{type(population).__name__}. Pass fairlearn_plugin.theory.Population()."
        )


def read_sizes(sizes: Any) -> list[int]:
    listed = list(sizes) if isinstance(sizes, Iterable) else []
    if not listed:
        raise ValueError(f"sizes must list numbers of rows, such as [500, 5000]; got {sizes!r}.")
    return sorted({check_count(size, "Each of sizes", _FEWEST_ROWS) for size in listed})


def draw_seeds(n_repeats: Any, random_state: Any) -> list[int]:
    count = check_count(n_repeats, "n_repeats", 1)
    return fitting_generator(random_state).integers(2**31 - 1, size=count).tolist()
