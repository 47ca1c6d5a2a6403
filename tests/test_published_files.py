"""Two published datasets go through the general readers to predictions in under ten lines each."""

import os
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import soesn
from soesn import SOConvESNClassifier, datasets
from soesn.joint_names import JOINT_NAMES

TINY = {"cnn_share": 0, "n_neurons": 8, "augment": False, "progress": False, "random_state": 0}


def published(name):
    path = Path(os.environ.get("SOESN_DATA", ""), name)
    if not path.exists():
        pytest.skip(f"{name} is not on this machine")
    return path


@pytest.mark.filterwarnings("ignore:.*only zeros")
def test_precogs_clips(tmp_path):
    """A file is named like `Seq1_12.csv` for subject 12. Every frame has a label, and 0 is rest."""
    archive = zipfile.ZipFile(published("precog/precog_csv.zip"))
    names = [f"{joint}_{axis}" for joint in JOINT_NAMES["kinect_v1"] for axis in "xyz"] + ["label"]
    form = {"sep": "[; ]", "engine": "python", "skiprows": 1, "names": names}
    files = {(f, f[5:-4]): pd.read_csv(archive.open(f), **form) for f in archive.namelist()}
    table = pd.concat(files, names=["file", "subject", "frame"]).query("label > 0")
    data = datasets.from_frame(table, sequence=["file", "label"])
    train, test = map(data.subset, data.splits()[0])
    SOConvESNClassifier(data.skeleton, **TINY).fit(train.X, train.y).save(tmp_path / "model")
    predicted = soesn.load(tmp_path / "model").predict(test.X)

    archive.close()
    assert data.skeleton == soesn.Skeleton.layout("kinect_v1")
    assert (len(data), len(set(data.subjects)), len(set(data.y))) == (360, 12, 8)
    assert np.mean(predicted == test.y) > 0.8


def test_hand_gestures(tmp_path):
    data = datasets.load(published("sfinge3d_hands/gestures.csv.gz"))
    train, test = map(data.subset, data.splits()[0])
    SOConvESNClassifier(data.skeleton, **TINY).fit(train.X, train.y).save(tmp_path / "model")
    predicted = soesn.load(tmp_path / "model").predict(test.X)

    assert (len(data), data.X[0].shape[1:]) == (13 * 18, (20, 3))
    assert np.mean(predicted == test.y) > 0.5
