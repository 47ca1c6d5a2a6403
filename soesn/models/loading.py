"""Load a saved model, of this release or an earlier one."""

import os
from dataclasses import replace
from typing import Any

from soesn.models import storage
from soesn.models.base import EchoStateClassifier
from soesn.models.multiview.classifier import SOConvESNClassifier
from soesn.models.multiview.signals import SeriesSignals
from soesn.models.multiview.views import ViewEncoder
from soesn.models.paper.classifier import LeeLooClassifier
from soesn.models.paper.encoder import FORMAT_1_READING
from soesn.models.scorer import Scorer
from soesn.models.segmenter import FITTED, ActionSegmenter
from soesn.models.training_data import TrainingData

FORMAT_3_VIEWS = [
    "bones+motion",
    "offset+velocity",
    "distances+bones",
    "distances+velocity",
    "speed",
]


def load(path: str | os.PathLike[str]) -> EchoStateClassifier | ActionSegmenter:
    """Read a classifier or a segmenter that `save` wrote. It predicts as it did, on the CPU.

    Examples
    --------
    >>> import tempfile
    >>> from soesn import SOConvESNClassifier, datasets, load
    >>> data = datasets.load("simulated")
    >>> model = SOConvESNClassifier.paper(data.skeleton, n_epochs=1).fit(data.X, data.y)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     model.save(f"{folder}/model.soesn")
    ...     again = load(f"{folder}/model.soesn")
    >>> bool((again.predict(data.X) == model.predict(data.X)).all())
    True
    """
    with storage.opened(path) as (version, contents):
        if fitted := contents.get("segmenter"):
            segmenter = ActionSegmenter(**fitted["settings_"])
            for name in FITTED:
                setattr(segmenter, name, fitted[name])
            return segmenter
        if version == 1:
            _upgrade_format_1(contents)
        if version <= 2:
            _upgrade_format_2(contents)
        encoder = contents["encoder"]
        if version <= 3 and isinstance(encoder, ViewEncoder):
            _upgrade_format_3(contents["settings"], encoder, contents["cnn_share"])
        kind = SOConvESNClassifier if isinstance(encoder, ViewEncoder) else LeeLooClassifier
        model = kind(**contents["settings"] | {"device": "cpu"})
        weights = {f"weight/{name}": values for name, values in contents["weights"].items()}
        parts = (contents[name] for name in ("training_data", "encoder", "ridge", "confidence"))
        model.adopt(contents["classes"], Scorer(*parts), weights)
        model.cnn_share_ = contents["cnn_share"]
        return model


def _upgrade_format_1(contents: dict[str, Any]) -> None:
    """Format 1 had one list of settings for both models, and fewer readings of the paper."""
    settings, encoder = contents["settings"], contents["encoder"]
    share = settings["cnn_share"]
    contents["cnn_share"] = (0.4 if settings["skeleton"] else 0.25) if share is None else share
    if isinstance(encoder, ViewEncoder):
        del settings["tuner"], vars(encoder)["tuner"]
        return
    for name in [
        "views",
        "channel_groups",
        "n_frames",
        "face_front",
        "cnn_share",
        "mirror",
        "augment",
    ]:
        del settings[name]
    settings |= FORMAT_1_READING
    encoder.set_params(**FORMAT_1_READING)


def _upgrade_format_2(contents: dict[str, Any]) -> None:
    """Format 2 knew nothing of the training data, was not calibrated, and did not top SORN up."""
    contents["training_data"], contents["confidence"] = TrainingData(), None
    if not isinstance(contents["encoder"], ViewEncoder):
        contents["encoder"].top_up = contents["settings"].setdefault("top_up", False)
        return
    encoder = contents["encoder"]
    encoder.rate_ = encoder.restorer_ = None  # It stretched all, and took bodies as they came.
    if isinstance(encoder.signals_, SeriesSignals):
        encoder.signals_ = replace(encoder.signals_, n_frames=encoder.n_frames_)


def _upgrade_format_3(settings: dict[str, Any], encoder: ViewEncoder, cnn_share: float) -> None:
    """Write out the defaults that our model then had, so that a refit follows the same recipe."""
    then: dict[str, Any] = {"trim_padding": False}
    if encoder.skeleton and isinstance(encoder.views, str):
        then["views"] = FORMAT_3_VIEWS
    if encoder.reservoir != "sorn":
        then["vigilance"] = "auto"
    settings |= then | {"cnn_share": cnn_share}
    encoder.set_params(**then).is_padded_ = False
