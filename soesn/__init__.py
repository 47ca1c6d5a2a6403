"""Self-organizing echo state networks for activity recognition."""

from typing import TYPE_CHECKING

from soesn._utils.lazy import importer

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
    from soesn.lssvm import LSSVMClassifier, LSSVMRegressor
    from soesn.lstm import LSTMClassifier
    from soesn.models.explanation import Explanation
    from soesn.models.loading import load
    from soesn.models.multiview import covariance as covariance
    from soesn.models.multiview.classifier import SOConvESNClassifier
    from soesn.models.multiview.views import ViewEncoder
    from soesn.models.paper.classifier import LeeLooClassifier
    from soesn.models.paper.encoder import EchoStateEncoder
    from soesn.models.segmenter import ActionSegmenter
    from soesn.recurrence import rqa
    from soesn.reservoir import Reservoir
    from soesn.search.cuckoo import CuckooSampler
    from soesn.search.swarms import GreyWolfSampler, ParticleSwarmSampler
    from soesn.skeleton import Skeleton
    from soesn.sorn import SORN
    from soesn.stability import RecurrenceTuner

__version__ = "0.3.0"

__all__ = [
    "SORN",
    "ActionSegmenter",
    "CuckooSampler",
    "EchoStateEncoder",
    "Explanation",
    "GreyWolfSampler",
    "LSSVMClassifier",
    "LSSVMRegressor",
    "LSTMClassifier",
    "LeeLooClassifier",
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

__getattr__ = importer(__name__, __file__)


def __dir__() -> list[str]:
    return __all__
