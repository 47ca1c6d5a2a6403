"""Just past each limit on the Limits page, the refusal comes before the memory is asked for."""

import gzip
import sys
import tarfile
import zipfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from test_smart_homes import ACTIVITIES, SENSORS

from builder import api
from soesn import (
    SORN,
    ActionSegmenter,
    CuckooSampler,
    LSSVMRegressor,
    LSTMClassifier,
    Reservoir,
    SOConvESNClassifier,
    ViewEncoder,
    datasets,
    load,
    rqa,
)
from soesn.datasets import files
from soesn.models import storage
from soesn.recurrence import recurrence_plot

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")

BODIES = datasets.simulate(2, 1)
MODELS = {"default": SOConvESNClassifier, "paper": SOConvESNClassifier.paper}
SPARE_BYTES = 150 * 2**20
GAPPED = [1, 2, 3, 1_000_000]


@contextmanager
def memory_cap():
    import resource

    before = resource.getrlimit(resource.RLIMIT_AS)
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_BYTES, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def frames(*shape):
    """Ones that take no memory until somebody copies them."""
    return np.broadcast_to(np.float32(1), shape)


def fit(model, X=BODIES.X, **settings):
    return MODELS[model](BODIES.skeleton, progress=False, **settings).fit(X, BODIES.y)


def segmenter(n_labels=2, **settings):
    labels = np.arange(n_labels).repeat(2)
    return ActionSegmenter(background=0, **settings).fit([labels], [labels])


def written(path, text):
    path.write_text(text)
    return partial(datasets.load, path)


def hollow(folder, name, count):
    """Files that are one byte too many in all, and take no room on disk."""
    for number in range(count):
        with open(folder / f"{number}{name}", "wb") as file:
            file.truncate(files.MAX_BYTES // count + 1)
    return partial(datasets.load, folder if count > 1 else folder / f"0{name}")


def hollow_model(folder):
    with open(folder / "model.safetensors", "wb") as file:
        file.truncate(storage.MAX_MODEL_BYTES + 1)
    return partial(load, folder / "model.safetensors")


def zipped(folder):
    with zipfile.ZipFile(folder / "a.zip", "w") as archive:
        archive.writestr("a.csv", "0")
        archive.getinfo("a.csv").file_size = files.MAX_BYTES + 1
    return partial(datasets.load, folder / "a.zip")


def tarred(folder):
    member = tarfile.TarInfo("a.csv")
    member.size = files.MAX_BYTES + 1
    (folder / "a.tar.gz").write_bytes(gzip.compress(member.tobuf() + bytes(2048)))
    return partial(datasets.load, folder / "a.tar.gz")


def gzipped(folder):
    for name in ("a.csv.gz", "b.csv.gz"):
        (folder / name).write_bytes(gzip.compress(bytes(2**23), 1) * 65)
    return partial(datasets.load, folder)


def home(folder, last_year, n_sensors):
    more = "".join(f"    [{100 + number}]    'S{number}'\n" for number in range(n_sensors))
    sensors = SENSORS.replace("are:\n", f"are:\n{more}")
    sensors = sensors.replace("2020 00:02:01", f"{last_year} 00:02:01")
    (folder / "kasterenSenseData.txt").write_text(sensors)
    (folder / "kasterenActData.txt").write_text(ACTIVITIES)
    return partial(datasets.read_kasteren, folder, n_slices=None)


# For each limit, ways to pass it: each prepares its input in a folder, and returns the call.
PAST = {
    "datasets.files.MAX_BYTES": {
        "csv": lambda folder: hollow(folder, ".csv", 1),
        "ts": lambda folder: hollow(folder, ".ts", 1),
        "folder": lambda folder: hollow(folder, ".csv", 8),
        "zip": zipped,
        "tar": tarred,
        "gzip": gzipped,
    },
    "models.storage.MAX_MODEL_BYTES": {"load": hollow_model},
    "models.segmenter.MAX_CLASSES": {"fit": lambda _: partial(segmenter, n_labels=101)},
    "models.segmenter.MAX_WINDOW": {"fit": lambda _: partial(segmenter, window=1025)},
    "models.segmenter.MAX_DELAY": {"stream": lambda _: partial(segmenter().stream, 10_001)},
    "datasets.dataset.MAX_RECORDINGS": {
        "csv": lambda folder: written(
            folder / "a.csv", "sequence,label,a\n" + "".join(f"{i},x,1\n" for i in range(200_001))
        ),
        "ts": lambda folder: written(folder / "a.ts", "@data\n" + "1:a\n" * 200_001),
    },
    "datasets.cells.MAX_COLUMNS": {
        "header": lambda folder: written(folder / "a.csv", "a," * 10_000 + "a"),
        "row": lambda folder: written(
            folder / "a.csv", "sequence,label,a\n" + "1,x,1\n" * 60 + "1," * 20_000_000
        ),
    },
    "datasets.measurements.MAX_ABSENT": {
        "csv": lambda folder: written(
            folder / "a.csv",
            "sequence,frame,a\n" + "".join(f"{i},{t},1\n" for i in range(101) for t in GAPPED),
        ),
        "ts": lambda folder: written(
            folder / "a.ts",
            "@timeStamps true\n@data\n" + (",".join(f"({t},1)" for t in GAPPED) + ":") * 101 + "a",
        ),
    },
    "datasets.sensor_logs.MAX_VALUES": {"log": lambda folder: home(folder, 2023, 100)},
    "datasets.public.kasteren.MAX_SLICES": {"log": lambda folder: home(folder, 2024, 0)},
    "checks.MAX_FRAMES": {
        "csv": lambda folder: written(
            folder / "a.csv", "sequence,label,a\n" + "1,x,1\n" * 8_000_000
        ),
        "gap": lambda folder: written(folder / "a.csv", "frame,a\n1,1\n2,1\n3,1\n1e12,1\n"),
        "ts": lambda folder: written(folder / "a.ts", "@data\n" + "1," * 1_000_000 + "1:a"),
        "reservoir": lambda _: partial(Reservoir.random(60, 9).run, frames(1_000_001, 60)),
        **{
            model: lambda _, model=model: partial(fit, model, [frames(1_000_001, 20, 3)] * 12)
            for model in MODELS
        },
    },
    "models.paper.encoder.MAX_PADDING": {
        "paper": lambda _: partial(
            SOConvESNClassifier.paper().fit, [frames(20_000, 3)] + [frames(9, 3)] * 59, [0, 1] * 30
        ),
    },
    "checks.MAX_NEURONS": {
        "reservoir": lambda _: partial(Reservoir.random, 3, 5001),
        "sorn": lambda _: partial(SORN(n_nodes=5001).fit, np.eye(3)),
        "lstm": lambda _: partial(LSTMClassifier(5001).fit, BODIES.X, BODIES.y),
        "paper": lambda _: partial(fit, "paper", n_neurons=5001),
    },
    "models.multiview.views.MAX_CLIP_FRAMES": {
        "default": lambda _: partial(fit, "default", n_frames=4097)
    },
    "models.multiview.views.MAX_CLIP_VALUES": {
        "default": lambda _: partial(ViewEncoder(n_frames=1001).fit, np.ones((2, 5, 1000)))
    },
    "models.multiview.views.MAX_UNSTRETCHED_FRAMES": {
        "default": lambda _: partial(
            ViewEncoder().fit(np.random.default_rng(0).normal(size=(40, 50, 1))).transform,
            [np.ones((100_001, 1))],
        )
    },
    "models.multiview.covariance.MAX_BLOCK": {
        "default": lambda _: partial(fit, "default", n_neurons=513),
        "far past": lambda _: partial(fit, "default", n_neurons=5000),
    },
    "checks.MAX_FILTERS": {
        model: lambda _, model=model: partial(fit, model, n_filters=8193) for model in MODELS
    },
    "checks.MAX_WEIGHTS": {
        "cnn": lambda _: partial(
            fit, "paper", n_filters=8192, kernel_sizes=(90,), reservoir="random"
        ),
        "lstm": lambda _: partial(LSTMClassifier(5000).fit, BODIES.X, BODIES.y),
    },
    "recurrence.MAX_STATES": {"rqa": lambda _: partial(rqa, frames(200_001, 500), 0.1)},
    "embedding.MAX_EMBEDDED_VALUES": {
        "rqa": lambda _: partial(rqa, frames(100_000, 1), 0.1, dimension=50_000)
    },
    "recurrence.MAX_PLOT_SIZE": {
        "plot": lambda _: partial(recurrence_plot, frames(9000), 0.1, size=4001)
    },
    "lssvm.MAX_SAMPLES": {
        "fit": lambda _: partial(LSSVMRegressor().fit, np.arange(20_001)[:, None], frames(20_001))
    },
    "lstm.MAX_STATES": {
        "fit": lambda _: partial(LSTMClassifier(1000).fit, [frames(20_001, 1)] * 2, [0, 1])
    },
    "search.population.MAX_POPULATION": {
        "nests": lambda _: partial(CuckooSampler, n_nests=100_001)
    },
}


@pytest.fixture(scope="module", autouse=True)
def compiled():
    """Compiling a kernel takes more memory than the cap leaves."""
    for model in MODELS:
        fit(model, n_filters=4, n_epochs=1)


def test_every_stated_limit_is_tried():
    assert set(PAST) == set(api.LIMITS.values())


def test_the_cap_holds():
    with memory_cap(), pytest.raises(MemoryError):
        np.empty(8 * SPARE_BYTES, np.uint8)


@pytest.mark.parametrize(("limit", "way"), [(limit, way) for limit in PAST for way in PAST[limit]])
def test_past_a_limit_the_refusal_needs_no_memory(tmp_path, limit, way):
    call = PAST[limit][way](tmp_path)
    with memory_cap(), pytest.raises(ValueError, match=f"{api.limit(limit):,}"):
        call()
