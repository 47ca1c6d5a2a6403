"""The model file: one safetensors file, which is read without running any of it.

The file's arrays are numbered. Its metadata holds `format`, the model as JSON in `model`, and a
SHA-256 `checksum` of both. In the JSON every container is a pair of its kind and its contents.
"""

import dataclasses
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as serialise
from sklearn.base import BaseEstimator

from soesn._utils.atomic import replacing
from soesn._utils.types import State
from soesn.models.multiview.confidence import ClassProfiles, Confidence
from soesn.models.multiview.covariance import CovarianceReadout
from soesn.models.multiview.restorer import Restorer
from soesn.models.multiview.signals import BodySignals, SeriesSignals
from soesn.models.multiview.view_inputs import ViewInputs
from soesn.models.multiview.views import ViewEncoder
from soesn.models.paper.encoder import EchoStateEncoder
from soesn.models.training_data import TrainingData
from soesn.models.traits import Traits
from soesn.models.windows import RunningEncoder
from soesn.reservoir import Reservoir
from soesn.segments import Phases
from soesn.skeleton import Hand, Skeleton
from soesn.sorn import SORN
from soesn.stability import RecurrenceTuner, Tuning

FORMAT_VERSION = 4
MAX_MODEL_BYTES = 2_000_000_000

_LABEL_TYPES = {kind: kind for kind in "OSTU"}  # objects, bytes and two kinds of text
_ESTIMATORS = {c.__name__: c for c in (EchoStateEncoder, ViewEncoder, SORN, RecurrenceTuner)}
_RECORDS = {
    c.__name__: c
    for c in (
        BodySignals,
        SeriesSignals,
        ClassProfiles,
        Confidence,
        CovarianceReadout,
        Hand,
        Phases,
        Reservoir,
        Restorer,
        RunningEncoder,
        Skeleton,
        TrainingData,
        Traits,
        Tuning,
        ViewInputs,
    )
}


def write(contents: dict[str, Any], path: str | os.PathLike[str]) -> None:
    """Write the parts of a model. A file that is already there is replaced whole or not at all."""
    target = Path(path)
    if target.is_dir():
        raise IsADirectoryError(f"{target}: is a folder; give the name of a file")
    if not target.parent.is_dir():
        raise FileNotFoundError(f"{target}: there is no folder {target.parent}")
    arrays: State = {}
    text = json.dumps(_describe(contents, arrays))
    facts = {"format": str(FORMAT_VERSION), "model": text, "checksum": _checksum(text, arrays)}
    with replacing(target) as file:
        file.write(serialise(arrays, facts))


@contextmanager
def opened(path: str | os.PathLike[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield a file's format and its parts. If they make no model, the error names the file."""
    if not Path(path).is_file():
        raise FileNotFoundError(f"{path}: there is no such file")
    if (size := Path(path).stat().st_size) > MAX_MODEL_BYTES:
        raise ValueError(f"{path}: has {size:,} bytes; the limit is {MAX_MODEL_BYTES:,}")
    try:
        with safe_open(path, framework="numpy") as file:
            facts = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError) as error:
        raise ValueError(f"{path}: is damaged, or is not a soesn model ({error})") from None
    if not {"format", "model", "checksum"} <= facts.keys():
        raise ValueError(f"{path}: is damaged, or is a safetensors file of another program")
    if facts["format"] not in map(str, range(1, FORMAT_VERSION + 1)):
        raise ValueError(
            f"{path}: has model format {facts['format']!r}, but this soesn reads formats up to "
            f"{FORMAT_VERSION}; upgrade soesn"
        )
    if facts["checksum"] != _checksum(facts["model"], arrays):
        raise ValueError(f"{path}: is damaged; its contents do not match its checksum")
    try:
        yield int(facts["format"]), _rebuild(json.loads(facts["model"]), arrays)
    except (AttributeError, LookupError, RuntimeError, TypeError, ValueError) as error:
        raise ValueError(f"{path}: does not describe a soesn model ({error!r})") from None


def _checksum(text: str, arrays: State) -> str:
    digest = hashlib.sha256(text.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name}{array.dtype.str}{array.shape}".encode() + array.tobytes())
    return digest.hexdigest()


def _describe(value: Any, arrays: State) -> Any:
    """`value` as JSON. Its numeric arrays go into `arrays`."""
    kind = type(value).__name__
    match value:
        case np.generic():
            return _describe(value.item(), arrays)
        case None | bool() | int() | float() | str():
            return value
        case np.ndarray() if value.dtype.kind in "biuf":
            arrays[name := str(len(arrays))] = np.array(value, order="C")
            return ["array", name]
        case bytes():
            return ["bytes", value.hex()]
        case np.ndarray() if value.dtype.kind in "OSTU":
            return ["labels", [value.dtype.kind, _describe(value.tolist(), arrays)]]
        case list() | tuple() | range():
            return ["list" if kind == "list" else "tuple", [_describe(v, arrays) for v in value]]
        case dict():
            return ["dict", [_describe(item, arrays) for item in value.items()]]
        case pd.DataFrame():
            types = value.dtypes.astype(str).to_dict()
            cells = value.astype(object).where(value.notna(), None).to_dict("list")
            return ["table", _describe((cells, types), arrays)]
        case BaseEstimator() if kind in _ESTIMATORS:
            return [kind, _describe(vars(value), arrays)]
        case _ if kind in _RECORDS:
            fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
            return [kind, _describe(fields, arrays)]
    raise ValueError(f"cannot save {value!r}: labels and settings must be text or numbers")


def _rebuild(description: Any, arrays: State) -> Any:
    """The value that `_describe` described. Only the classes listed above are ever made."""
    if not isinstance(description, list):
        return description
    kind, contents = description
    match kind:
        case "array":
            return arrays[contents]
        case "labels":
            return np.array(_rebuild(contents[1], arrays), _LABEL_TYPES[contents[0]])
        case "bytes":
            return bytes.fromhex(contents)
        case "list":
            return [_rebuild(item, arrays) for item in contents]
        case "tuple":
            return tuple(_rebuild(item, arrays) for item in contents)
        case "dict":
            return dict(_rebuild(item, arrays) for item in contents)
        case "table":
            cells, types = _rebuild(contents, arrays)
            return pd.DataFrame(cells).astype(types)
        case _ if kind in _ESTIMATORS:
            estimator: Any = _ESTIMATORS[kind]()
            estimator.__dict__.update(_rebuild(contents, arrays))
            return estimator
    return _RECORDS[kind](**_rebuild(contents, arrays))
