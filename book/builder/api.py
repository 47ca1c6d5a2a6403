"""The API reference, from the package's own public names and limits."""

import inspect
import pkgutil
import re
from importlib import import_module
from types import ModuleType
from typing import Any

from sphinx.pycode import ModuleAnalyzer

import soesn
from builder.scorecard import markdown_table

# What a class inherits is listed too, unless it comes from one of these.
_LIBRARY_BASES = (
    "BaseEstimator, ClassifierMixin, RegressorMixin, TransformerMixin, _SetOutputMixin, "
    "_MetadataRequester, BaseSampler, Module, BaseException, tuple, object"
)
_OTHER_MODULES = ("embedding", "network", "recurrence", "segments", "stability")
LIMITS = {
    "Bytes that a reader takes in one call, after unpacking": "datasets.files.MAX_BYTES",
    "Bytes in a saved model": "models.storage.MAX_MODEL_BYTES",
    "Recordings in CSV files, or lines below a .ts header": "datasets.dataset.MAX_RECORDINGS",
    "Columns in a CSV file": "datasets.cells.MAX_COLUMNS",
    "NaN values for frames or joints that have no row": "datasets.measurements.MAX_ABSENT",
    "Values (steps times channels) in a sensor log": "datasets.sensor_logs.MAX_VALUES",
    "Minutes in a log of Kasteren's format": "datasets.public.kasteren.MAX_SLICES",
    "Frames in a sequence": "checks.MAX_FRAMES",
    "Frames of padding in the paper's model's training set": "models.paper.encoder.MAX_PADDING",
    "Neurons in a reservoir, nodes in SORN, units in an LSTM": "checks.MAX_NEURONS",
    "Frames to which the default model resamples": "models.multiview.views.MAX_CLIP_FRAMES",
    "Frames times channels, after that resampling": "models.multiview.views.MAX_CLIP_VALUES",
    "Frames in a series that it does not resample": "models.multiview.views.MAX_UNSTRETCHED_FRAMES",
    "Neurons in each of the default model's reservoirs": "models.multiview.covariance.MAX_BLOCK",
    "Labels that a segmenter learns": "models.segmenter.MAX_CLASSES",
    "Frames in a segmenter's window": "models.segmenter.MAX_WINDOW",
    "Frames of delay in a segmenter's stream": "models.segmenter.MAX_DELAY",
    "Filters for each kernel size": "checks.MAX_FILTERS",
    "Weights in a network": "checks.MAX_WEIGHTS",
    "States in a recurrence analysis": "recurrence.MAX_STATES",
    "Values in the states of a delay embedding": "embedding.MAX_EMBEDDED_VALUES",
    "Pixels along a recurrence plot": "recurrence.MAX_PLOT_SIZE",
    "Samples in an LS-SVM": "lssvm.MAX_SAMPLES",
    "Frames times units in an LSTM": "lstm.MAX_STATES",
    "Nests, particles or wolves in a search": "search.population.MAX_POPULATION",
}


def index() -> str:
    """Return a section for ``soesn`` itself and for each public module, which lists its names."""
    parts = []
    for module, members in _contents().items():
        rows = [
            [f"[`{name}`](api/{module.__name__}.{name}.md)", _summary(member)]
            for name, member in members.items()
        ]
        parts.append(f"## {module.__name__}")
        if module is not soesn:
            parts.append(_directive(f"automodule:: {module.__name__}"))
        parts += [markdown_table(["Name", "What it is"], rows)]
        parts += _constants(module) if module is not soesn else []
    return "\n\n".join(parts)


def pages() -> dict[str, str]:
    """Return a page of MyST for each public name, by the page's name."""
    return {
        f"book/api/{module.__name__}.{name}": "\n\n".join(
            [
                "---\norphan: true\n---",
                f"# `{name}`",
                f"```{{index}} ! {name}\n```",
                f"In [`{module.__name__}`](../api.md#{module.__name__.replace('.', '')}).",
                _entry(module.__name__, name, member),
            ]
        )
        for module, members in _contents().items()
        for name, member in members.items()
    }


def limits() -> str:
    """Return a table of the package's size limits."""
    rows = [[what, f"{limit(constant):,}"] for what, constant in LIMITS.items()]
    return markdown_table(["What", "At most"], rows)


def limit(constant: str) -> int:
    """Return the value of one of ``LIMITS``."""
    module, _, name = constant.rpartition(".")
    return getattr(import_module(f"soesn.{module}"), name)


def _contents() -> dict[ModuleType, dict[str, Any]]:
    """The public names of each module. Those that ``soesn`` itself has are listed only there."""
    members = {name: getattr(soesn, name) for name in soesn.__all__}
    modules = {member for member in members.values() if isinstance(member, ModuleType)}
    modules |= {import_module(f"soesn.{name}") for name in _OTHER_MODULES}
    top = _public(soesn)
    return {soesn: top} | {
        module: {name: it for name, it in _public(module).items() if it not in top.values()}
        for module in sorted(modules, key=lambda module: module.__name__)
    }


def _summary(member: Any) -> str:
    """The first line of a docstring, with Sphinx's cross-references as plain code."""
    return re.sub(r":\w+:`~?", "`", (inspect.getdoc(member) or "").partition("\n")[0])


def _public(module: ModuleType) -> dict[str, Any]:
    if hasattr(module, "__all__"):
        members = {name: getattr(module, name) for name in module.__all__}
    else:
        members = {
            name: member
            for name, member in vars(module).items()
            if not name.startswith("_") and getattr(member, "__module__", None) == module.__name__
        }
    return {name: member for name, member in members.items() if callable(member)}


def _constants(module: ModuleType) -> list[str]:
    """Return an entry for each public value that has a docstring where it is defined."""
    # autodoc looks only in the module itself, and so misses what a package imports.
    inner = pkgutil.walk_packages(getattr(module, "__path__", []), f"{module.__name__}.")
    docs = {
        name: lines
        for home in [module.__name__, *(found.name for found in inner)]
        for (owner, name), lines in ModuleAnalyzer.for_module(home).find_attr_docs().items()
        if not owner and name in getattr(module, "__all__", vars(module))
    }
    return [
        _directive("\n   ".join([f"py:data:: {name}\n", *lines])) for name, lines in docs.items()
    ]


def _entry(module: str, name: str, member: Any) -> str:
    if not inspect.isclass(member):
        return _directive(f"autofunction:: {module}.{name}")
    # scikit-learn adds these methods to every estimator, with docstrings that link to its own site.
    added = [method for method in vars(member) if method.endswith("_request")]
    fields = getattr(member, "_fields", ())
    lines = [
        f"autoclass:: {module}.{name}",
        ":members:",
        f":inherited-members: {_LIBRARY_BASES}",
        f":exclude-members: {', '.join(['__init__', *added, *fields])}",
    ]
    return _directive("\n   ".join(lines))


def _directive(text: str) -> str:
    return f"```{{eval-rst}}\n.. {text}\n```"
