"""Whether series are gestures, to be stretched to one length, or go on at a rate of their own."""

import numpy as np

from soesn._utils.types import Array, Integers
from soesn.models.multiview.agreement import agreement

_FAINT_COURSE = 0.17  # BasicMotions' training file has 0.12, and RacketSports' has 0.26
_BAND_WIDTH = 1.25  # the ratio of a band's highest frequency to its lowest


def keeps_rate(clips: Array, durations: Array, labels: Integers) -> bool:
    """Judge standardised `(clips, frames, channels)`, which were stretched from `durations` frames.

    Gestures of one class follow one course from start to end, in their values or their strength.
    If their lengths differ, they agree in cycles per recording. Series that go on, as walking
    does, follow no common course, and agree in cycles per frame.
    """
    if np.bincount(labels).max() < 2:
        return False
    values = np.nan_to_num(clips - clips.mean(axis=1, keepdims=True))
    values /= values.std(axis=(1, 2), keepdims=True) + 1e-12
    strength = np.abs(values) - np.abs(values).mean(axis=1, keepdims=True)
    for_stretching = agreement(values, labels) + agreement(strength, labels)
    if np.ptp(durations):
        power = np.abs(np.fft.rfft(values, axis=1)) ** 2
        for_stretching += agreement(_bands(power, np.ones(len(clips))), labels)
        for_stretching -= agreement(_bands(power, durations / np.median(durations)), labels)
    return for_stretching < _FAINT_COURSE


def _bands(power: Array, stretches: Array) -> Array:
    """Each clip's amplitude in bands of frequency, less the mean of all clips.

    A clip's frequencies are first divided by its stretch.
    """
    n = power.shape[1]
    edges = np.geomspace(0.5, n, int(np.log(2 * n) / np.log(_BAND_WIDTH)))[:, None]
    shares = (np.diff(np.clip(s * edges - np.arange(n) + 0.5, 0, 1), axis=0) for s in stretches)
    amplitudes = np.sqrt([share @ own for share, own in zip(shares, power, strict=True)])
    return np.asarray(amplitudes - amplitudes.mean(axis=0))
