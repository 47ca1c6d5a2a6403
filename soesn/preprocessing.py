"""From raw joints to the five input channels (Lee & Loo §4.2).

No function here changes the array that it is given.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soesn._utils import recordings
from soesn._utils.types import Array, Sequences
from soesn.checks import check_sequence, check_window
from soesn.skeleton import Skeleton


def preprocess(sequence: ArrayLike, skeleton: Skeleton, window: int = 5) -> Array:
    """Trim, fill, centre and smooth one recording of shape `(frames, joints, 3)`."""
    joints = recordings.fill_missing(recordings.trim(check_joints(sequence, skeleton)))
    return recordings.smooth(recordings.centre_on_hips(joints, skeleton), check_window(window))


def lost_frames(sequence: ArrayLike) -> NDArray[np.bool_]:
    """Mark the frames in which the sensor saw nothing.

    A frame of joints is lost if it holds only zeros and NaN. In a `(frames, channels)` series
    zero is an ordinary reading, so only NaN counts.
    """
    return recordings.lost_frames(check_sequence(sequence))


def seen_span(sequence: ArrayLike) -> slice:
    """From the first frame that is not lost to the last; the very first frame if all are."""
    return recordings.seen_span(check_sequence(sequence))


def trim(sequence: ArrayLike) -> Array:
    """Drop lost frames from both ends, so that padding changes nothing. One frame always stays."""
    return recordings.trim(check_sequence(sequence))


def fill_missing(sequence: ArrayLike) -> Array:
    """Fill lost frames and NaN values by straight lines in time, held level at the ends.

    A joint that is never seen is put at the mean of the others. A channel that is never seen,
    and a recording with no frame at all, become zero.

    Examples
    --------
    >>> import numpy as np
    >>> from soesn.preprocessing import fill_missing
    >>> fill_missing([[np.nan], [1.0], [np.nan], [3.0]]).ravel()
    array([1., 1., 2., 3.])
    """
    return recordings.fill_missing(check_sequence(sequence))


def centre_on_hips(sequence: ArrayLike, skeleton: Skeleton) -> Array:
    """Move the origin of every frame to the mean of its hip joints."""
    return recordings.centre_on_hips(check_joints(sequence, skeleton), skeleton)


def smooth(sequence: ArrayLike, window: int = 5) -> Array:
    """Apply scipy's Savitzky–Golay filter along time, with parabolas.

    A sequence shorter than the window is fitted by one parabola. A window of 1 or 3 changes
    nothing.
    """
    return recordings.smooth(check_sequence(sequence), check_window(window))


def body_parts(sequence: ArrayLike, skeleton: Skeleton) -> dict[str, Array]:
    """Split a recording into five `(frames, channels)` series. The head is left out."""
    return recordings.body_parts(check_joints(sequence, skeleton), skeleton)


def to_panel(X: Sequences, skeleton: Skeleton, n_frames: int = 40) -> Array:
    """The body parts as aeon takes them: `(recordings, channels, n_frames)`, stretched in time."""
    panel = []
    for x in X:
        parts = recordings.body_parts(preprocess(x, skeleton), skeleton)
        channels = np.hstack(list(parts.values())).T
        old, new = np.linspace(0, 1, channels.shape[1]), np.linspace(0, 1, n_frames)
        panel.append([np.interp(new, old, channel) for channel in channels])
    return np.array(panel)


def check_joints(sequence: ArrayLike, skeleton: Skeleton, where: str = "sequence") -> Array:
    """Return the recording if its frames are joints, in space or in a plane, of this skeleton."""
    joints = check_sequence(sequence, where)
    skeleton.check_shape(joints.shape, where)
    return joints
