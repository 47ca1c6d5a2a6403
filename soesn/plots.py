"""Figures that several pages draw, and the style that all of them share."""

from typing import TYPE_CHECKING, Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from numpy.typing import ArrayLike, NDArray

from soesn.checks import check_choice
from soesn.joint_names import FINGERS
from soesn.preprocessing import centre_on_hips, fill_missing
from soesn.skeleton import PARTS, Hand, Skeleton

if TYPE_CHECKING:
    from soesn.models.explanation import Explanation

COLOURS = ("#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#333333", "#999999")
"""Okabe and Ito's palette, which colour-blind readers can tell apart, with two greys."""

PART_COLOURS = dict(zip(PARTS, (COLOURS[i] for i in (0, 1, 5, 3, 2)), strict=True))
"""A colour for each body part: blues on the left, oranges on the right, green for the trunk."""

_COLOUR_OF = PART_COLOURS | dict(zip(FINGERS, COLOURS, strict=False))
_GREY = COLOURS[-1]
_MARKERS = "osD^vP<X"
_VIEWS = {"front": (0, 1), "side": (2, 1), "top": (0, 2)}


def use_style() -> None:
    """Give every later figure the book's colours, sizes and layout."""
    style: dict[Any, Any] = {
        "axes.prop_cycle": plt.cycler(color=COLOURS),
        "axes.axisbelow": True,
        "axes.edgecolor": "#555555",
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": "medium",
        "figure.constrained_layout.use": True,
        "figure.dpi": 120,
        "figure.facecolor": "white",
        "figure.figsize": (7.5, 3.6),
        "font.size": 9.5,
        "grid.color": "#e4e4e4",
        "image.cmap": "viridis",
        "legend.frameon": False,
        "lines.linewidth": 1.6,
    }
    plt.rcParams.update(style)


def skeleton(
    pose: ArrayLike,
    skeleton: Skeleton,
    ax: Axes | None = None,
    *,
    view: str = "front",
    colour: str | None = None,
    alpha: float = 1.0,
) -> Axes:
    """Draw one frame as a stick figure. A joint that is NaN is left out, with its bones.

    Parameters
    ----------
    pose
        `(joints, 3)` or `(joints, 2)`, with y up. A body that stands along z is turned upright,
        but a hand is never turned. If y points down, as in an image, call `ax.invert_yaxis()`.
    view
        `"front"` (x, y), `"side"` (z, y) or `"top"` (x, z).
    colour
        One colour for the whole body, in place of `PART_COLOURS`.
    """
    ax = ax or plt.gca()
    points = _project(pose, skeleton, view, n_axes=2)
    _draw_body(points, skeleton, ax, colour, alpha)
    ax.autoscale_view()
    return ax


def animate(
    sequence: ArrayLike,
    skeleton: Skeleton,
    ax: Axes | None = None,
    *,
    view: str = "front",
    frame_rate: float = 15,
) -> FuncAnimation:
    """Play a recording, `(frames, joints, 3)` or `(frames, joints, 2)`, as a stick figure.

    `animation.save("body.gif", writer="pillow")` writes a file that plays with no network.
    """
    ax = ax or plt.gca()
    frames = _project(sequence, skeleton, view, n_axes=3)
    seen = frames[np.isfinite(frames).all(axis=-1)]
    if not len(seen):
        raise ValueError("the recording has no joint to draw: every frame is lost")
    bones, joints = _draw_body(frames[0], skeleton, ax, None, 1.0)
    ax.update_datalim(seen)
    ax.autoscale_view()

    def show(frame: int) -> tuple[Any, Any]:
        bones.set_segments(list(frames[frame][skeleton.bones,]))
        joints.set_offsets(frames[frame])
        return bones, joints

    figure: Any = ax.figure
    return FuncAnimation(figure, show, frames=len(frames), interval=1000 / frame_rate)


def evidence(
    explanation: "Explanation",
    sequence: ArrayLike | None = None,
    skeleton: Skeleton | None = None,
    *,
    view: str = "front",
    n_poses: int = 7,
) -> Figure:
    """Draw an explanation as a map by part and frame, and on the body if one is given.

    Each pose stands for an equal stretch of the recording, and shows its mean evidence.
    """
    values, parts = explanation.evidence, explanation.parts
    limit = np.abs(values).max() or 1.0
    shade = ScalarMappable(Normalize(-limit, limit), "coolwarm")
    ratios = [3, 2] if skeleton else [1]
    fig, axes = plt.subplots(
        len(ratios), figsize=(7.5, 2.3 * len(ratios)), height_ratios=ratios, squeeze=False
    )
    top, bottom = axes[0, 0], axes[-1, 0]
    bottom.imshow(values.T, shade.cmap, shade.norm, aspect="auto", interpolation="nearest")
    bottom.set_yticks(range(len(parts)), [literal(part.replace("_", " ")) for part in parts])
    bottom.set_xlabel("frame")
    bottom.locator_params(axis="x", integer=True)
    fig.colorbar(shade, ax=axes, label="evidence (log-probability per frame)")
    if skeleton is None:
        return fig
    points = _project(np.asarray(sequence), skeleton, view, n_axes=3)
    points = centre_on_hips(fill_missing(points), skeleton)
    owners = {j: parts.index(part) for part, joints in skeleton.parts.items() for j in joints}
    trunk = parts.index("trunk") if "trunk" in parts else None
    step = max(1.1 * np.ptp(points[..., 0]), 0.45 * np.ptp(points[..., 1]))
    for i, frames in enumerate(np.array_split(range(len(points)), min(n_poses, len(points)))):
        middle, means = frames[len(frames) // 2], values[frames].mean(axis=0)
        owned = [owners.get(end, trunk) for _, end in skeleton.bones]
        colours = shade.to_rgba(np.array([0 if own is None else means[own] for own in owned]))
        bones = list((points[middle] + [i * step, 0])[skeleton.bones,])
        top.add_collection(LineCollection(bones, colors="#333333", lw=4.5, capstyle="round"))
        top.add_collection(LineCollection(bones, colors=colours, lw=3.3, capstyle="round"))
        top.annotate(
            f"frame {middle}",
            (i * step, points[..., 1].min()),
            (0, -6),
            textcoords="offset points",
            ha="center",
            va="top",
        )
    top.autoscale_view()
    top.set_aspect("equal", adjustable="datalim")
    top.set_axis_off()
    return fig


def confusion(
    actual: ArrayLike,
    predicted: ArrayLike,
    ax: Axes | None = None,
    *,
    labels: ArrayLike | None = None,
    normalise: bool = True,
) -> Axes:
    """Draw a confusion matrix, with a row for each actual class.

    Parameters
    ----------
    actual, predicted
        One label for each recording.
    labels
        Every class, in the order to draw. By default they are sorted.
    normalise
        Write each cell as a percentage of its row, or else as a count.
    """
    ax = ax or plt.gca()
    actual, predicted = np.asarray(actual), np.asarray(predicted)
    if actual.ndim != 1 or actual.shape != predicted.shape or not actual.size:
        raise ValueError(
            "actual and predicted must each hold one label for every recording, found shapes "
            f"{actual.shape} and {predicted.shape}"
        )
    present = np.union1d(actual, predicted).tolist()
    classes = present if labels is None else np.asarray(labels).tolist()
    if unlisted := [label for label in present if label not in classes]:
        raise ValueError(f"labels lacks {unlisted}; it must list every actual and predicted class")
    table = pd.crosstab(actual, predicted, normalize="index" if normalise else False)
    cells = table.reindex(index=classes, columns=classes) * (100 if normalise else 1)
    names, size = [literal(label) for label in classes], 9 if len(classes) <= 10 else 7
    sns.heatmap(
        cells.where(cells > 0),
        vmin=0,
        vmax=100 if normalise else None,
        cmap="Blues",
        annot=cells.map(lambda value: "<1" if value < 1 else f"{value:.0f}"),
        fmt="",
        annot_kws={"size": size},
        cbar=False,
        square=True,
        xticklabels=names,
        yticklabels=names,
        ax=ax,
    )
    plt.setp(ax.get_xticklabels(), rotation=45, ha="right", rotation_mode="anchor")
    plt.setp(ax.get_yticklabels(), rotation=0)
    ax.tick_params(length=0, labelsize=size)
    ax.spines[:].set(visible=True, color="#cccccc")
    ax.set(xlabel=f"predicted ({'% of row' if normalise else 'recordings'})", ylabel="actual")
    return ax


def intervals(
    summary: pd.DataFrame,
    y: str,
    hue: str | None = None,
    ax: Axes | None = None,
    *,
    value: str = "accuracy",
    reference: float | None = None,
    reference_label: str = "published",
    xlabel: str = "accuracy (%)",
) -> Axes:
    """Draw a dot for each row of a table, on a line from its `low` to its `high`.

    Parameters
    ----------
    summary
        A table such as `evaluation.summarise` returns. Rows are drawn from the top, in the table's
        order.
    y, hue
        The columns (or index levels) whose values label the vertical axis, and choose the colours.
    value
        The column that gives the position of each dot.
    reference, reference_label
        A value to mark with a dashed line, and its name in the legend.
    """
    ax = ax or plt.gca()
    table = summary.reset_index(drop=summary.index.names == [None])
    keys = [y] if hue is None else [y, hue]
    if missing := [column for column in (*keys, value, "low", "high") if column not in table]:
        raise ValueError(f"the table lacks {missing}; its columns are {list(table.columns)}")
    if table.duplicated(keys).any():
        raise ValueError(
            f"several rows share one {' and '.join(keys)}, and would hide each other; keep one row "
            "for each, or tell them apart with hue="
        )
    line, line_names = pd.factorize(table[y], use_na_sentinel=False)
    series = table[hue] if hue else pd.Series("", table.index)
    group, group_names = pd.factorize(series, use_na_sentinel=False)
    step = min(0.25, 0.7 / max(len(group_names), 1))

    for k, name in enumerate(group_names):
        rows, colour = table[group == k], COLOURS[k % len(COLOURS)]
        height = line[group == k] + step * (k - (len(group_names) - 1) / 2)
        marker = _MARKERS[k % len(_MARKERS)]
        ax.hlines(height, rows["low"], rows["high"], color=colour)
        ax.plot(rows[value], height, marker, color=colour, markersize=5, label=literal(name))
    if reference is not None:
        ax.axvline(reference, color="#333333", ls="--", lw=1, label=literal(reference_label))
    ax.set_yticks(range(len(line_names)), [literal(name) for name in line_names])
    ax.set(ylim=(len(line_names) - 0.5, -0.5), xlabel=xlabel)
    ax.grid(axis="x")
    if hue or reference is not None:
        ax.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize="small")
    return ax


def legend_below(fig: Figure, ncols: int = 4) -> Legend:
    """Replace the legends of a figure's panels by one below them, with each label once."""
    handles: dict[str, Any] = {}
    for ax in fig.axes:
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True):
            handles.setdefault(label, handle)
        if legend := ax.get_legend():
            legend.remove()
    return fig.legend(
        list(handles.values()), list(handles), loc="outside lower center", ncols=ncols
    )


def literal(label: object) -> str:
    r"""Return text that matplotlib shows exactly as it is, in a title, on a tick or in a legend.

    >>> from soesn.plots import literal
    >>> print(literal("$x_$"))
    \$x_\$
    """
    text = str(label).replace("$", r"\$")
    # A legend leaves out a label that starts with an underscore.
    return f"\N{ZERO WIDTH SPACE}{text}" if text.startswith("_") else text


def _project(values: ArrayLike, skeleton: Skeleton, view: str, n_axes: int) -> NDArray:
    points = np.asarray(values, dtype=float)
    if not isinstance(skeleton, Skeleton):
        raise ValueError(f"drawing a body needs a Skeleton, found {skeleton!r}")
    check_choice("view", view, _VIEWS)
    if points.ndim != n_axes or not max(_VIEWS[view]) < points.shape[-1] <= 3:
        coordinates = "2 or 3" if view == "front" else "3"
        wanted = f"({'frames, ' * (n_axes - 2)}joints, {coordinates})"
        raise ValueError(f"a {view} view needs shape {wanted}, found {points.shape}")
    skeleton.check_joint_count(points.shape[-2], "the pose")
    return _upright(points, skeleton)[..., _VIEWS[view]]


def _upright(points: NDArray, skeleton: Skeleton) -> NDArray:
    """Turn a body that stands along z, as in motion capture, so that it stands along y."""
    if points.shape[-1] < 3 or isinstance(skeleton, Hand):
        return points
    legs = [*skeleton.left_leg, *skeleton.right_leg]
    lower = legs or [*skeleton.hips, *skeleton.left_arm[1:2], *skeleton.right_arm[1:2]]
    upper = [*skeleton.shoulders, *skeleton.head]
    rises = points[..., upper, None, :] - points[..., None, lower, :]
    x, y, z = np.nansum(rises.reshape(-1, 3), axis=0)
    if abs(z) <= 2 * np.hypot(x, y):  # Somebody who bends over does not come near this.
        return points
    return points[..., [0, 2, 1]] * [1, np.sign(z), -np.sign(z)]


def _draw_body(
    points: NDArray, skeleton: Skeleton, ax: Axes, colour: str | None, alpha: float
) -> tuple[LineCollection, Any]:
    by_joint = {j: _COLOUR_OF[part] for part, joints in skeleton.parts.items() for j in joints}
    colours = [colour or by_joint.get(joint, _GREY) for joint in range(len(points))]
    # With no joint on the spine, the bones between the shoulders and the hips stand for the trunk.
    corners = {joints[0] for joints in skeleton.parts.values()} - set(skeleton.trunk)
    trunk = colour or PART_COLOURS["trunk"]
    bones = LineCollection(
        list(points[skeleton.bones,]),
        colors=[trunk if set(bone) <= corners else colours[bone[1]] for bone in skeleton.bones],
        linewidths=2,
        alpha=alpha,
        capstyle="round",
    )
    ax.add_collection(bones)
    joints = ax.scatter(
        points[:, 0], points[:, 1], s=12, c=colours, alpha=alpha, linewidths=0, zorder=3
    )
    ax.set_aspect("equal", adjustable="datalim")
    return bones, joints
