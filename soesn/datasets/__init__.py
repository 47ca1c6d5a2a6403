"""Datasets: the public ones by name, your own from CSV or .ts files, and simulators."""

from soesn.datasets.dataset import Dataset
from soesn.datasets.frame_tables import from_frame, read_csv
from soesn.datasets.loading import (
    SIMULATORS,
    STAND_INS,
    TITLES,
    available,
    fingerprint,
    load,
    n_folds,
)
from soesn.datasets.public import casas_adlnormal as casas_adlnormal
from soesn.datasets.public import kasteren as kasteren
from soesn.datasets.public.casas_adlnormal import read_casas_adlnormal
from soesn.datasets.public.catalogue import (
    load_casas_adlnormal,
    load_florence3d,
    load_kasteren,
    load_msr_action3d,
    load_precog,
    load_ui_prmd,
    load_utkinect,
    load_utkinect_uncut,
    load_wifi_garage,
)
from soesn.datasets.public.florence3d import read_florence3d
from soesn.datasets.public.kasteren import read_kasteren
from soesn.datasets.public.msr_action3d import MSR_ACTION_SETS, MSR_NOT_IN_557, read_msr_action3d
from soesn.datasets.public.precog import read_precog
from soesn.datasets.public.sources import DataNotFoundError
from soesn.datasets.public.ui_prmd import read_ui_prmd
from soesn.datasets.public.utkinect import read_utkinect, read_utkinect_uncut
from soesn.datasets.public.wifi_garage import Fingerprints, read_wifi_garage
from soesn.datasets.sensor_logs import with_window
from soesn.datasets.simulated.bodies import simulate, simulate_untrimmed
from soesn.datasets.simulated.garage import simulate_garage
from soesn.datasets.simulated.home import simulate_home
from soesn.datasets.simulated.series import simulate_series
from soesn.datasets.uea import read_ts

__all__ = [
    "MSR_ACTION_SETS",
    "MSR_NOT_IN_557",
    "SIMULATORS",
    "STAND_INS",
    "TITLES",
    "DataNotFoundError",
    "Dataset",
    "Fingerprints",
    "available",
    "fingerprint",
    "from_frame",
    "load",
    "load_casas_adlnormal",
    "load_florence3d",
    "load_kasteren",
    "load_msr_action3d",
    "load_precog",
    "load_ui_prmd",
    "load_utkinect",
    "load_utkinect_uncut",
    "load_wifi_garage",
    "n_folds",
    "read_casas_adlnormal",
    "read_csv",
    "read_florence3d",
    "read_kasteren",
    "read_msr_action3d",
    "read_precog",
    "read_ts",
    "read_ui_prmd",
    "read_utkinect",
    "read_utkinect_uncut",
    "read_wifi_garage",
    "simulate",
    "simulate_garage",
    "simulate_home",
    "simulate_series",
    "simulate_untrimmed",
    "with_window",
]
