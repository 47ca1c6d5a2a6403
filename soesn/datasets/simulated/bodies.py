"""Jointed bodies that stand in for real recordings on a machine without them."""

from functools import partial
from itertools import product

import numpy as np

from soesn.checks import check_count
from soesn.datasets.dataset import Dataset, Frames, odd_subjects_train, unseen_subjects
from soesn.datasets.kinematics import forward_kinematics
from soesn.skeleton import Skeleton

TITLE = "Simulated"
UNTRIMMED_TITLE = "Simulated untrimmed"

_PARENTS = (-1, 0, 1, 2, 2, 4, 5, 6, 2, 8, 9, 10, 0, 12, 13, 14, 0, 16, 17, 18)
_TRUNK = np.array([[0, 0, 0], [0, 0.1, 0], [0, 0.38, 0], [0, 0.2, 0]])
_RIGHT_ARM = np.array([[0.18, -0.06, 0], [0.02, -0.28, 0], [0, -0.25, 0], [0, -0.08, 0]])
_RIGHT_LEG = np.array([[0.09, -0.07, 0], [0.01, -0.45, 0], [0, -0.41, 0], [0, -0.05, -0.1]])
_MIRROR = np.array([-1, 1, 1])
_BONES = np.vstack([_TRUNK, _RIGHT_ARM * _MIRROR, _RIGHT_ARM, _RIGHT_LEG * _MIRROR, _RIGHT_LEG])

_SPINE, _L_SHOULDER, _R_SHOULDER, _R_ELBOW = 1, 4, 8, 9
_L_HIP, _L_KNEE, _R_HIP, _R_KNEE = 12, 13, 16, 17
_FORWARD, _TURN, _SIDEWAYS = range(3)

# An action is a few swings: (joint, axis, degrees at the peak, peaks in a recording).
_SWINGS = {
    "wave": [(_R_SHOULDER, _SIDEWAYS, 110, 1), (_R_ELBOW, _SIDEWAYS, 70, 3)],
    "punch": [(_R_SHOULDER, _FORWARD, 85, 1), (_R_ELBOW, _FORWARD, 80, 2)],
    "raise both arms": [(_R_SHOULDER, _SIDEWAYS, 140, 1), (_L_SHOULDER, _SIDEWAYS, -140, 1)],
    "kick": [(_R_HIP, _FORWARD, 70, 1), (_R_KNEE, _FORWARD, -50, 2)],
    "squat": [
        (_L_HIP, _FORWARD, 75, 1),
        (_R_HIP, _FORWARD, 75, 1),
        (_L_KNEE, _FORWARD, -110, 1),
        (_R_KNEE, _FORWARD, -110, 1),
    ],
    "bow": [(_SPINE, _FORWARD, -65, 1)],
}
_MAX_RECORDINGS = 100_000


def simulate(n_subjects: int = 6, n_repetitions: int = 3, random_state: int = 0) -> Dataset:
    """Six actions by people who differ in height, posture, pace and place.

    The bodies have the first Kinect's 20 joints, in metres, with 5 mm of sensor noise. A
    recording has 20 to 40 frames. `splits()` holds the subjects out in up to three folds.

    Examples
    --------
    >>> from soesn.datasets import simulate
    >>> simulate(n_subjects=2, n_repetitions=1)
    <Dataset Simulated: 12 recordings, 6 actions, 2 subjects>
    """
    check_count("n_subjects", n_subjects)
    check_count("n_repetitions", n_repetitions)
    if len(_SWINGS) * n_subjects * n_repetitions > _MAX_RECORDINGS:
        raise ValueError(f"the simulator makes at most {_MAX_RECORDINGS:,} recordings")
    rng = np.random.default_rng(random_state)
    heights = rng.uniform(0.88, 1.1, n_subjects)
    postures = rng.normal(0, 2.5, (n_subjects, *_BONES.shape))
    plan = list(product(_SWINGS, range(n_subjects), range(n_repetitions)))
    return Dataset(
        name="simulated",
        title=TITLE,
        X=[_perform(action, heights[who], postures[who], rng) for action, who, _ in plan],
        y=np.array([action for action, _, _ in plan]),
        subjects=np.array([who + 1 for _, who, _ in plan]),
        ids=np.array([f"{action}_s{who + 1:02}_e{take + 1:02}" for action, who, take in plan]),
        skeleton=Skeleton.layout("kinect_v1"),
        protocols={"unseen_subjects": partial(unseen_subjects, max_folds=3)},
    )


def simulate_untrimmed(random_state: int = 0) -> Dataset:
    """Two recordings each of six people, who do `simulate`'s actions with pauses between them.

    A recording has every action once, and two more that are drawn at random, in a random order.
    Odd-numbered subjects are the training set.

    Examples
    --------
    >>> from soesn import datasets
    >>> datasets.simulate_untrimmed()
    <Dataset Simulated untrimmed: 12 recordings, 7 frame labels, 6 subjects>
    """
    rng = np.random.default_rng(random_state)
    X, frame_labels, plan = [], [], list(product(range(1, 7), (1, 2)))
    heights, postures = rng.uniform(0.88, 1.1, 6), rng.normal(0, 2.5, (6, *_BONES.shape))
    for who, _ in plan:
        actions = rng.permutation([*_SWINGS, *rng.choice(list(_SWINGS), 2)])
        labels = ["rest", *(label for action in actions for label in (action, "rest"))]
        pieces = [_angles(label, postures[who - 1], rng) for label in labels]
        degrees = np.concatenate(pieces)
        degrees[:, 0, _TURN] = rng.normal(0, 8)  # The person does not turn between actions.
        X.append(_film(degrees, heights[who - 1], rng))
        frame_labels.append(np.repeat(labels, [len(piece) for piece in pieces]))
    return Dataset(
        name="simulated_untrimmed",
        title=UNTRIMMED_TITLE,
        X=X,
        y=None,
        frame_labels=frame_labels,
        subjects=np.array([who for who, _ in plan]),
        ids=np.array([f"s{who:02}_e{take:02}" for who, take in plan]),
        skeleton=Skeleton.layout("kinect_v1"),
        protocols={"odd_subjects_train": odd_subjects_train, "unseen_subjects": unseen_subjects},
    )


def _perform(action: str, height: float, posture: Frames, rng: np.random.Generator) -> Frames:
    return _film(_angles(action, posture, rng), height, rng)


def _angles(action: str, posture: Frames, rng: np.random.Generator) -> Frames:
    n_frames = int(rng.integers(20, 41))
    progress = np.linspace(0, 1, n_frames) ** rng.uniform(0.8, 1.25)
    degrees = np.tile(posture, (n_frames, 1, 1))
    degrees[:, 0, _TURN] += rng.normal(0, 8)
    for joint, axis, peak, n_peaks in _SWINGS.get(action, ()):
        swing = np.sin(np.pi * n_peaks * progress) ** 2
        degrees[:, joint, axis] += peak * rng.uniform(0.75, 1.15) * swing
    return degrees


def _film(degrees: Frames, height: float, rng: np.random.Generator) -> Frames:
    bones = np.broadcast_to(height * _BONES, degrees.shape)
    positions = forward_kinematics(bones, degrees, _PARENTS)
    positions[..., 1] -= positions[..., 1].min(axis=1, keepdims=True)  # A foot stays on the floor.
    place = np.array([rng.normal(0, 0.2), -1, rng.normal(2.7, 0.2)])
    return positions + place + rng.normal(0, 0.005, positions.shape)
