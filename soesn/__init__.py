"""Self-organizing echo state networks for activity recognition."""

from typing import TYPE_CHECKING

from soesn.lazy import importer

if TYPE_CHECKING:
    from soesn import (
        datasets,
        evaluation,
        plots,
        preprocessing,
        report,
        results,
        search,
        smart_homes,
        timing,
    )
    from soesn.classifier import SOConvESNClassifier
    from soesn.encoder import EchoStateEncoder
    from soesn.explanation import Explanation
    from soesn.lssvm import LSSVMClassifier, LSSVMRegressor
    from soesn.lstm import LSTMClassifier
    from soesn.recurrence import rqa
    from soesn.reservoir import Reservoir
    from soesn.search.cuckoo import CuckooSampler
    from soesn.search.swarms import GreyWolfSampler, ParticleSwarmSampler
    from soesn.skeleton import Skeleton
    from soesn.sorn import SORN
    from soesn.stability import RecurrenceTuner
    from soesn.storage import load
    from soesn.views import ViewEncoder

__version__ = "0.2.0"

__all__ = [
    "SORN",
    "CuckooSampler",
    "EchoStateEncoder",
    "Explanation",
    "GreyWolfSampler",
    "LSSVMClassifier",
    "LSSVMRegressor",
    "LSTMClassifier",
    "ParticleSwarmSampler",
    "RecurrenceTuner",
    "Reservoir",
    "SOConvESNClassifier",
    "Skeleton",
    "ViewEncoder",
    "datasets",
    "evaluation",
    "load",
    "plots",
    "preprocessing",
    "report",
    "results",
    "rqa",
    "search",
    "smart_homes",
    "timing",
]

_HOMES = {
    "SORN": "sorn",
    "CuckooSampler": "search.cuckoo",
    "EchoStateEncoder": "encoder",
    "Explanation": "explanation",
    "GreyWolfSampler": "search.swarms",
    "LSSVMClassifier": "lssvm",
    "LSSVMRegressor": "lssvm",
    "LSTMClassifier": "lstm",
    "ParticleSwarmSampler": "search.swarms",
    "RecurrenceTuner": "stability",
    "Reservoir": "reservoir",
    "SOConvESNClassifier": "classifier",
    "Skeleton": "skeleton",
    "ViewEncoder": "views",
    "load": "storage",
    "rqa": "recurrence",
}

__getattr__ = importer(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
