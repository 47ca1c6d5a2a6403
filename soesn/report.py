"""Captioned figures and tables, prose with computed numbers, and verdicts on a paper's claims.

Everything here is an ordinary notebook output. Prose, captions and evidence are Markdown, in which
HTML is shown as text. Pass a label from someone's data through :func:`literal` first.
"""

import base64
import html
import inspect
import io
import re
import tomllib
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib.resources import files
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

import soesn
from soesn._utils.outputs import show

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from soesn.datasets import Dataset

published: dict[str, Any] = tomllib.loads((files("soesn") / "published.toml").read_text("utf-8"))
"""The values that the papers state, under ``"lee_loo"`` and ``"tong_yu"``."""

REPRODUCED = "reproduced"
PARTLY = "partly"
NOT_REPRODUCED = "not reproduced"
CANNOT_BE_TESTED = "cannot be tested"
OUTCOMES = (REPRODUCED, PARTLY, NOT_REPRODUCED, CANNOT_BE_TESTED)

TOLERANCE = 2.0
"""How many points below a published accuracy still count as reproducing it."""

_CSS_PIXELS_PER_INCH = 100
_MAX_DECIMALS = 6
# Such as "80.1 (75.0 to 85.2)", whose interval the site sets in smaller type.
_ESTIMATE_CELL = re.compile(r"<td>([^<\s]+) (\([^<\s]+ to [^<\s]+\))</td>")

# The datasets for which live_dataset last handed out simulated data.
_substituted: set[str] = set()


def live_dataset(name: str) -> "Dataset":
    """Load a dataset for an example. If it is absent, load a simulated one and show a banner."""
    _substituted.discard(name)
    try:
        data = soesn.datasets.load(name)
    except soesn.datasets.DataNotFoundError:
        data = soesn.datasets.load(soesn.datasets.STAND_INS[name])
    if data.name in soesn.datasets.SIMULATORS:
        _substituted.add(name)
        cause = "" if name == data.name else f"{title(name)} was not found. "
        _markdown(
            f"> **Simulated data.** {cause}The examples that run on this page use simulated "
            "recordings, and no verdict is based on them.",
            simulated=name,
        )
    return data


def literal(text: object) -> str:
    """Return Markdown that shows ``text`` exactly as it is.

    >>> from soesn.report import literal
    >>> literal("*wave*")
    '&#42;wave&#42;'
    """
    return re.sub(r"[^\w ,]|_", lambda match: f"&#{ord(match[0])};", str(text))


def title(dataset: str) -> str:
    """Return the title of a named dataset. A path stays as it is.

    >>> from soesn.report import title
    >>> title("florence3d"), title("walks.csv")
    ('Florence3D', 'walks.csv')
    """
    return soesn.datasets.TITLES.get(dataset, dataset)


def on_each(dataset_names: Iterable[str], finding: Callable[[str], object]) -> str:
    """Return Markdown that gives ``finding(name)`` for each dataset, as one phrase.

    >>> from soesn.report import on_each
    >>> on_each(["florence3d", "kasteren"], lambda name: f"{len(name)} letters")
    '10 letters on Florence3D and 8 letters on Kasteren'
    """
    *first, last = [f"{finding(name)} on {literal(title(name))}" for name in dataset_names]
    return f"{', '.join(first)} and {last}" if first else last


def say(markdown: str) -> None:
    """Show a passage of prose, usually an f-string with computed numbers."""
    _markdown(_prose(markdown), prose=True)


def figure(fig: "Figure", label: str | None, caption: str, alt: str | None = None) -> None:
    """Show a figure above its caption, and close it.

    Parameters
    ----------
    label : str or None
        The paper's number, such as ``"Fig. 7"``; None for a figure of our own.
    alt : str, optional
        What the image shows, for a reader who cannot see it, as plain text. Default: the caption.
    """
    image = {
        "alt": " ".join((alt or _plain(caption)).split()),
        "width": round(_CSS_PIXELS_PER_INCH * fig.get_figwidth()),
    }
    show(f"<{label or 'Figure'}>", {"image/png": _png(fig)}, {"image/png": image}, image=True)
    _caption("figure", label, caption)


def slider(figures: Mapping[str, "Figure"], caption: str, start: int = 0) -> None:
    """Show one of several figures at a time, with a slider that works offline, and close them.

    Parameters
    ----------
    figures : dict
        Each figure under the plain text that describes it. They should be equally large.
    start : int
        The index of the figure that is shown first.
    """
    if not 0 <= start < len(figures):
        raise ValueError(
            f"start must be the index of one of the {len(figures)} figures, found {start}"
        )
    steps = [
        f"<div{' hidden' * (place != start)}><p>{html.escape(text)}</p>"
        f'<img alt="{html.escape(text)}" src="data:image/png;base64,{_png(fig, dpi=110)}" '
        f'width="{_CSS_PIXELS_PER_INCH * fig.get_figwidth():.0f}"></div>'
        for place, (text, fig) in enumerate(figures.items())
    ]
    move = "[...this.nextSibling.children].forEach((step, i) => step.hidden = i != this.value)"
    markup = (
        f'<div class="soesn-slider mathjax_ignore tex2jax_ignore"><input type="range" min="0" '
        f'max="{len(steps) - 1}" value="{start}" autocomplete="off" oninput="{move}" '
        f'aria-label="{html.escape(_plain(caption))}"><div>{"".join(steps)}</div></div>'
    )
    _caption("figure", None, caption)
    show("<Figure with a slider>", {"text/html": markup}, image=True, slider=True)


def table(frame: pd.DataFrame | pd.Series, label: str | None, caption: str) -> None:
    """Show a table below its caption. Its cells are plain text.

    A rounded column keeps its decimals, and any other gets three significant digits. An unnamed
    index of integers is left out. Of several index levels, the first names each group only once.

    Parameters
    ----------
    label : str or None
        The paper's number, such as ``"Table 4"``; None for a table of our own.
    """
    frame = pd.DataFrame(frame)
    grouped = frame.index.nlevels > 1
    if frame.index.names != [None] or not pd.api.types.is_integer_dtype(frame.index):
        names = ["" if name is None else name for name in frame.index.names]
        frame = frame.reset_index(names=names, allow_duplicates=True, col_level=-1)
    cells = pd.DataFrame([_cells(column) for _, column in frame.items()], index=frame.columns).T
    cells.columns.names = [None] * cells.columns.nlevels
    if grouped:
        groups = cells.iloc[:, 0]
        cells.iloc[:, 0] = groups.mask(groups == groups.shift(), "")
    with pd.option_context("display.max_colwidth", None):
        markup = cells.to_html(index=False, border=0, justify="left", classes="soesn-table")
    markup = _ESTIMATE_CELL.sub(r'<td>\1 <span class="interval">\2</span></td>', markup)
    _caption("table", label, caption)
    # The classes keep MathJax from reading dollar signs in the cells as formulas.
    wrapper = '<div class="mathjax_ignore tex2jax_ignore" style="overflow-x: auto" tabindex="0">'
    show(cells.to_string(index=False), {"text/html": f"{wrapper}{markup}</div>"}, cells=True)


def verdict(
    claim_id: str, outcome: str, evidence: str, based_on: Iterable["pd.DataFrame | Dataset"] = ()
) -> None:
    """Pass a verdict on a claim, for the page and for the scorecard.

    Parameters
    ----------
    claim_id : str
        The claim's id in ``book/claims.toml``.
    outcome : str
        ``"reproduced"``, ``"partly"``, ``"not reproduced"`` or ``"cannot be tested"``, usually
        from :func:`judge`, :func:`judge_accuracy`, :func:`judge_difference` or :func:`judge_gain`.
    evidence : str
        A sentence or two with the numbers that decide it.
    based_on : list
        The tables from :mod:`soesn.results`, and the datasets, that the numbers come from. If
        empty, they are taken to come from :func:`live_dataset`. Simulated data gives no verdict,
        and a verdict from a run with other parameters than the book's says so.
    """
    if outcome not in OUTCOMES:
        raise ValueError(f"the outcome must be one of {OUTCOMES}, not {outcome!r}")
    sources = [_origin(source) for source in based_on]
    if any(source["simulated"] for source in sources) if sources else _substituted:
        _markdown(
            "> **No verdict.** These numbers come from simulated data, so they cannot test the "
            "claim.",
            prose=True,
        )
        return
    book_grid = all(source["book_grid"] for source in sources)
    evidence = " ".join(_prose(evidence).split())
    if not book_grid:
        evidence += " *This verdict comes from a run whose parameters differ from the book's.*"
    _markdown(
        f"> **Verdict: {outcome}.** {evidence}",
        verdict={"id": claim_id, "outcome": outcome, "evidence": evidence, "book_grid": book_grid},
    )


def judge(holds: Iterable[bool] | Mapping[str, bool]) -> str:
    """Return the outcome of a stated test, given whether it holds on each dataset.

    >>> from soesn.report import judge
    >>> judge([True, True]), judge([True, False]), judge([False, False])
    ('reproduced', 'partly', 'not reproduced')
    """
    each = _each(holds)
    return REPRODUCED if all(each) else PARTLY if any(each) else NOT_REPRODUCED


def judge_accuracy(ours: Any, published: Any, other_readings: Sequence[Any] = ()) -> str:
    """Judge a published accuracy, in percent: ours must be higher, or at most two points lower.

    Parameters
    ----------
    ours, published : float, or list, dict or Series with an entry for each dataset
        If both have names, they are matched by the names of ``ours``.
    other_readings : list
        Our accuracies under other stated readings of the paper, each shaped like ``ours``. These
        can raise the outcome to ``"partly"``, but not to ``"reproduced"``.

    Examples
    --------
    >>> from soesn.report import judge_accuracy
    >>> judge_accuracy({"a": 93.0, "b": 80.0}, {"b": 90.0, "a": 94.5})
    'partly'
    """
    outcome = judge(_reaches(ours, published))
    if outcome == NOT_REPRODUCED and any(any(_reaches(r, published)) for r in other_readings):
        return PARTLY
    return outcome


def judge_difference(intervals: Any, other_readings: Sequence[Any] = ()) -> str:
    """Judge "A beats B" from paired intervals, each the ``(mean, low, high)`` of A minus B.

    The claim is reproduced if every interval lies above zero. It is partly reproduced if all the
    intervals of one dataset do, or if every mean is above zero.

    Parameters
    ----------
    intervals : list, dict or Series with an entry for each dataset
        An entry is one interval, or a list or dict of them if the claim covers several experiments
        on that dataset.
    other_readings : list
        The same under other stated readings of the paper. These can raise the outcome to
        ``"partly"``, but not to ``"reproduced"``.

    Examples
    --------
    >>> from soesn.report import judge_difference
    >>> judge_difference([(2.0, -1.0, 5.0), (0.5, -2.0, 3.0)])
    'partly'
    >>> ahead, behind = (2.0, 1.0, 3.0), (-1.0, -3.0, 1.0)
    >>> judge_difference({"a": [ahead, behind], "b": [behind, behind]})
    'not reproduced'
    """
    means, lows = _weakest(intervals)
    outcome = judge(lows > 0)
    elsewhere = any(judge_difference(other) != NOT_REPRODUCED for other in other_readings)
    return PARTLY if outcome == NOT_REPRODUCED and (all(means > 0) or elsewhere) else outcome


def judge_gain(gains: Any, published: Any, other_readings: Sequence[Any] = ()) -> str:
    """Judge "A beats B by so many points" by the size of the gain, not by the two accuracies.

    The outcome is that of :func:`judge_difference`, but no better than ``"partly"`` if a mean gain
    falls more than two points short of the published one.

    Parameters
    ----------
    gains : list, dict or Series with an entry for each dataset
        The paired ``(mean, low, high)`` of A minus B, in points.
    published : list, dict or Series
        The paper's gains, in points. If both have names, they are matched by those of ``gains``.
    other_readings : list
        Our gains under other stated readings of the paper, each shaped like ``gains``.

    Examples
    --------
    >>> from soesn.report import judge_gain
    >>> judge_gain({"a": (4.0, 3.0, 5.0)}, {"a": 5.4}), judge_gain([(1.0, 0.5, 1.5)], [5.4])
    ('reproduced', 'partly')
    """
    outcome = judge_difference(gains, other_readings)
    large_enough = [_near(mean, theirs) for (mean, _, _), theirs in _pairs(gains, published)]
    return PARTLY if outcome == REPRODUCED and not all(large_enough) else outcome


def _png(fig: "Figure", dpi: int = 150) -> str:
    """Close a figure, and return it in base 64."""
    import matplotlib.pyplot as plt

    png = io.BytesIO()
    # A white ground keeps dark labels legible in a dark notebook.
    fig.savefig(png, format="png", dpi=dpi, bbox_inches="tight", facecolor="white")
    plt.close(fig)
    return base64.b64encode(png.getvalue()).decode()


def _weakest(intervals: Any) -> np.ndarray:
    """The lowest mean and the lowest lower bound among each dataset's experiments."""
    entries = _each(intervals)
    if np.isscalar(entries[0]):  # a bare interval, from the only dataset
        entries = [entries]
    datasets = [np.array(_each(entry), dtype=float).reshape(-1, 3) for entry in entries]
    return np.array([experiments.min(axis=0)[:2] for experiments in datasets]).T


def _reaches(ours: Any, theirs: Any) -> list[bool]:
    pairs = _pairs(ours, theirs)
    if not all(np.isfinite(pair).all() and max(pair) <= 100 for pair in pairs) or any(
        0 < min(pair) <= 1 for pair in pairs
    ):
        raise ValueError(f"accuracies must be in percent, such as 93.5, found {ours} and {theirs}")
    return [_near(our, their) for our, their in pairs]


def _near(ours: float, theirs: float) -> bool:
    return round(theirs - ours, 9) <= TOLERANCE


def _pairs(ours: Any, theirs: Any) -> list[tuple[Any, Any]]:
    if hasattr(ours, "keys") and hasattr(theirs, "keys"):
        theirs = [theirs[name] for name in dict(ours)]
    return list(zip(_each(ours), _each(theirs), strict=True))


def _each(values: Any) -> list[Any]:
    values = values.values() if isinstance(values, Mapping) else values
    each = list(values) if isinstance(values, Iterable) else [values]
    if not each:
        raise ValueError("there is nothing to judge; pass a result for at least one dataset")
    return each


def _origin(source: Any) -> Mapping[str, Any]:
    if isinstance(source, soesn.datasets.Dataset):
        return {"simulated": source.name in soesn.datasets.SIMULATORS, "book_grid": True}
    if "book_grid" not in getattr(source, "attrs", {}):
        raise TypeError(
            "based_on takes a list of datasets and of tables from results.run or results.read; "
            "pass the table itself, not one that was computed from it"
        )
    return source.attrs


def _prose(markdown: str) -> str:
    text = re.sub(r"<(?=[A-Za-z/!?])", "&lt;", inspect.cleandoc(markdown))
    # Jupyter's MathJax reads the rendered text, where a literal $ or \ would open a formula.
    return re.sub(r"&#(?:36|92);", r"<span>\g<0></span>", text)


def _plain(markdown: str) -> str:
    """A caption without its links' addresses and its marks of code, emphasis and formulas."""
    return html.unescape(re.sub(r"\]\([^)]*\)|\\mathrm|[][`*$\\{}]", "", markdown))


def _markdown(text: str, **facts: Any) -> None:
    printed = html.unescape(re.sub("</?span>", "", text))
    show(printed, {"text/markdown": text}, **facts)


def _caption(kind: str, label: str | None, caption: str) -> None:
    text = " ".join(_prose(f"**{label}.** {caption}" if label else caption).split())
    _markdown(text, caption={"kind": kind, "label": label})


def _cells(column: pd.Series) -> list[str]:
    decimals = _decimals(column.to_numpy(float)) if column.dtype.kind == "f" else None
    return [_cell(value, decimals) for value in column]


def _cell(value: Any, decimals: int | None) -> str:
    if value is pd.NA or (isinstance(value, float) and np.isnan(value)):
        return "–"
    if isinstance(value, int | np.integer):
        return str(value).replace("-", "−")
    if not isinstance(value, float | np.floating):
        return str(value)
    decimals = _decimals(np.array([value])) if decimals is None else decimals
    # Never show a number that is not zero as zero.
    size = abs(float(value))
    digits = f"{size:.{decimals}f}" if size == 0 or round(size, decimals) else f"{size:.1g}"
    return f"−{digits}" if value < 0 else digits


def _decimals(values: np.ndarray) -> int:
    values = values[np.isfinite(values)]
    for decimals in range(_MAX_DECIMALS + 1):
        if np.allclose(values.round(decimals), values, rtol=1e-12, atol=0):
            return decimals
    return int(np.clip(2 - np.floor(np.log10(np.abs(values).max())), 0, _MAX_DECIMALS))
