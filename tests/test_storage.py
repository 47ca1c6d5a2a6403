import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from sklearn.exceptions import NotFittedError

import soesn
from soesn import LeeLooClassifier, RecurrenceTuner, SOConvESNClassifier, datasets
from soesn.models import storage

DATA = datasets.load("simulated").subset(np.arange(0, 60, 5))
SMALL = {"n_neurons": 4, "n_filters": 2, "n_epochs": 2, "random_state": 0}


def small(skeleton=DATA.skeleton, **settings):
    return SOConvESNClassifier(skeleton, **SMALL | settings)


@pytest.fixture(scope="module")
def fitted():
    return small().fit(DATA.X, DATA.y)


@pytest.fixture
def path(fitted, tmp_path):
    fitted.save(tmp_path / "model.soesn")
    return tmp_path / "model.soesn"


@pytest.mark.parametrize(
    "model",
    [
        small(),
        small(reservoir="sorn", whiten=True, cnn_share=1),
        small(reservoir=None, views=["pose"], kernel_sizes=np.array([2])),
        small(None, channel_groups={"a": range(30), "b": np.arange(30, 60)}),
        small(random_state=np.random.RandomState(0)),
        SOConvESNClassifier.paper(DATA.skeleton, **SMALL),
        SOConvESNClassifier.paper(None, **SMALL | {"normalise": True}),
        SOConvESNClassifier.paper(DATA.skeleton, pad_to="longest", origin="recording", **SMALL),
    ],
)
def test_a_loaded_model_predicts_and_explains_the_same(model, tmp_path):
    model.fit(DATA.X, DATA.y).save(tmp_path / "model")
    loaded = soesn.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(DATA.X), model.predict_proba(DATA.X))
    np.testing.assert_array_equal(*(m.explain(DATA.X[0]).evidence for m in (loaded, model)))
    assert (type(loaded), loaded.skeleton) == (type(model), model.skeleton)
    assert len(loaded.fit(DATA.X, DATA.y).predict(DATA.X)) == len(DATA)


def test_settings_changed_after_the_fit_alter_neither_the_model_nor_its_file(tmp_path):
    model = small(cnn_share=0).fit(DATA.X, DATA.y)
    expected = model.predict_proba(DATA.X)
    model.set_params(cnn_share=1, n_filters=16).save(tmp_path / "model")
    for same in (model, soesn.load(tmp_path / "model")):
        np.testing.assert_array_equal(same.predict_proba(DATA.X), expected)


def test_a_tuner_and_its_tables_come_back(tmp_path):
    tuner = RecurrenceTuner(input_scalings=[0.1], spectral_radii=[0.5, 0.7])
    model = SOConvESNClassifier.paper(DATA.skeleton, tuner=tuner, **SMALL).fit(DATA.X, DATA.y)
    model.save(tmp_path / "model")
    loaded = soesn.load(tmp_path / "model")
    assert loaded.tuner.get_params() == tuner.get_params()
    pd.testing.assert_frame_equal(*(m.encoder_.tunings_["trunk"].table for m in (loaded, model)))


@pytest.mark.parametrize(
    "pair",
    [
        ("<script>", "=1+1 é"),
        (-3, 2**40),
        (True, False),
        (1.0, 2.0),
        (b"a", b"\xff"),
        np.array(["a", "b"], "T" if hasattr(np.dtypes, "StringDType") else "U"),  # numpy 2
        np.array(["1", "01"], object),
    ],
    ids=str,
)
def test_labels_keep_their_type(pair, tmp_path):
    model = small().fit(DATA.X, np.resize(pair, len(DATA)))
    model.save(tmp_path / "model")
    np.testing.assert_array_equal(
        soesn.load(tmp_path / "model").classes_, model.classes_, strict=True
    )


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("body", SOConvESNClassifier),
        ("series", SOConvESNClassifier),
        ("tuned", SOConvESNClassifier),
        ("paper", LeeLooClassifier),
        ("paper_with_ridge", LeeLooClassifier),
    ],
)
def test_a_model_of_format_1_predicts_as_it_did_and_can_be_saved_again(name, kind, tmp_path):
    folder = Path(__file__).parent / "stored_0_2_0"
    cases = load_file(folder / "model_cases.safetensors")
    old = soesn.load(folder / f"{name}.soesn")
    old.save(tmp_path / "again")
    for model in (old, soesn.load(tmp_path / "again")):
        assert type(model) is kind
        np.testing.assert_allclose(model.predict_proba(cases["X"]), cases[name], atol=2e-3)


def test_a_papers_model_of_format_2_did_not_top_up(tmp_path, monkeypatch):
    model = SOConvESNClassifier.paper(DATA.skeleton, top_up=False, **SMALL).fit(DATA.X, DATA.y)
    model.save(tmp_path / "model")
    with storage.opened(tmp_path / "model") as (_, contents):
        del contents["training_data"], contents["confidence"], contents["settings"]["top_up"]
        del contents["encoder"].top_up
    with monkeypatch.context() as then:
        then.setattr(storage, "FORMAT_VERSION", 2)
        storage.write(contents, tmp_path / "model")
    old = soesn.load(tmp_path / "model")
    assert (old.top_up, old.encoder_.top_up) == (False, False)
    np.testing.assert_array_equal(old.predict_proba(DATA.X), model.predict_proba(DATA.X))


def test_a_model_of_format_3_still_reads_padding_as_signal():
    folder = Path(__file__).parent / "stored_format_3"
    cases, model = (
        load_file(folder / "cases.safetensors"),
        soesn.load(folder / "padded_series.soesn"),
    )
    np.testing.assert_allclose(model.predict_proba(cases["X"]), cases["probabilities"], atol=1e-4)
    assert (model.trim_padding, model.cnn_share, model.vigilance) == (False, 0.25, "auto")


def test_any_cut_or_changed_byte_is_refused(path):
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for place in [0, 7, 20, len(whole) - 1, *rng.integers(len(whole), size=40)]:
        changed = whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :]
        for damaged in (whole[:place], changed):
            path.write_bytes(damaged)
            with pytest.raises(ValueError, match="model.soesn: .*(damaged|format)"):
                soesn.load(path)


def test_other_files_are_refused_and_never_run(tmp_path):
    class Runs:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    (tmp_path / "pickle").write_bytes(pickle.dumps(Runs()))
    save_file({"w": np.ones(2)}, tmp_path / "weights")
    for name, message in [("pickle", "not a soesn model"), ("weights", "another program")]:
        with pytest.raises(ValueError, match=message):
            soesn.load(tmp_path / name)
    assert not (tmp_path / "ran").exists()
    with pytest.raises(FileNotFoundError, match="no such file"):
        soesn.load(tmp_path)


def test_a_later_format_and_an_unknown_class_are_named(path):
    with safe_open(path, "numpy") as file:
        facts = file.metadata()
    save_file(load_file(path), path, facts | {"format": "5"})
    with pytest.raises(ValueError, match="format '5', but this soesn reads formats up to 4"):
        soesn.load(path)
    text = json.dumps(["Popen", ["dict", []]])
    arrays = {"0": np.ones(2)}
    save_file(arrays, path, facts | {"model": text, "checksum": storage._checksum(text, arrays)})
    with pytest.raises(ValueError, match="does not describe a soesn model .*Popen"):
        soesn.load(path)


def test_a_failed_save_leaves_the_old_file(fitted, path, monkeypatch):
    before = path.read_bytes()
    with pytest.raises(NotFittedError):
        small().save(path)
    with pytest.raises(FileNotFoundError, match="no folder"):
        fitted.save(path.parent / "absent" / "model")
    with pytest.raises(IsADirectoryError, match="is a folder"):
        fitted.save(path.parent)

    def full(_):
        raise OSError("no space left")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="no space"):
        small(random_state=1).fit(DATA.X, DATA.y).save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]
