"""Hyperparameter search with `tune`: Bayesian optimisation, ASHA, PBT, random and grid search."""

from typing import TYPE_CHECKING

from soesn._utils.lazy import importer

if TYPE_CHECKING:
    from soesn.search.asha import ASHA
    from soesn.search.bayesian import BayesianOptimisation, Surrogate
    from soesn.search.controls import GridSearch, RandomSearch, SamplerSearch
    from soesn.search.jobs import Job, Optimiser
    from soesn.search.pbt import PBT
    from soesn.search.tuning import SearchResult, distributions, tune

__all__ = [
    "ASHA",
    "PBT",
    "BayesianOptimisation",
    "GridSearch",
    "Job",
    "Optimiser",
    "RandomSearch",
    "SamplerSearch",
    "SearchResult",
    "Surrogate",
    "distributions",
    "tune",
]

__getattr__ = importer(__name__, __file__)


def __dir__() -> list[str]:
    return __all__
