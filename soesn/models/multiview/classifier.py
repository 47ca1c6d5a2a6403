"""Our own model as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from soesn._utils.threads import count_threads
from soesn._utils.types import Array, Integers, Sequences
from soesn.checks import (
    Checked,
    check_choice,
    check_count,
    check_flag,
    check_number,
    check_sequences,
)
from soesn.models.base import EchoStateClassifier, Prepared
from soesn.models.multiview import readouts
from soesn.models.multiview.covariance import MAX_BLOCK
from soesn.models.multiview.signals import ChannelGroups
from soesn.models.multiview.views import ViewEncoder
from soesn.models.paper.classifier import LeeLooClassifier
from soesn.models.training_data import TrainingData
from soesn.network import Committee
from soesn.skeleton import Skeleton
from soesn.sorn import Pruning

_BODY_SHARE, _SERIES_SHARE = 0.1, 0.25
# Large CNNs take most of a fit's time, which only a larger share than a body's repays.
_SMALL_CNN = {"n_filters": 8, "kernel_sizes": (1, 3), "learning_rate": 0.01, "n_epochs": 6}
_LARGE_CNN = {"n_filters": 32, "kernel_sizes": (1, 3, 7), "learning_rate": 0.001, "n_epochs": 36}


@dataclass(eq=False, repr=False)
class SOConvESNClassifier(EchoStateClassifier):
    """Self-organized reservoirs for several views of the data, read by ridge regression and CNNs.

    This is our own model. Its defaults are our best recipe for a small dataset, and need no
    search. `SOConvESNClassifier.paper(...)` returns Lee & Loo's model instead.

    `X` is a list of `(frames, joints, 3)` recordings of any lengths, or one stacked array. Joints
    may have two axes. With `skeleton=None` it may hold `(frames, channels)` series. NaN marks a
    missing value, as does a mask. Labels may be strings. The columns of DataFrames and of a
    dataset's recordings are matched by name; those of bare arrays, by position.

    The probabilities are calibrated on held-out training recordings, and fall towards equal ones
    for a recording that is far from every class. An empty recording gets the class frequencies.

    Parameters
    ----------
    skeleton
        The body parts, or None for any time series.
    views
        What the reservoirs are fed: signals joined by "+", such as `["pose", "bones+motion"]`.
        A body has the signals pose, offset, velocity, motion, speed, bones and distances. A series
        has value, change1 to change4, and time. "auto" takes four views of a body or eight of a
        series.
    channel_groups
        With no skeleton: the channels that belong together, such as each sensor's three axes, as
        lists of indices or a dict of them by name. By default each channel is its own group;
        more than six are split into six runs of neighbours.
    n_frames
        The length that all recordings are stretched to, by default from 24 to 4,096. A series
        takes the median training length. A body takes half of that, or a quarter if it is long;
        raise it to see a fast tremor. By default series are stretched only if the training data
        shows them to be gestures. Those that go on, as walking does, keep their rate.
    trim_padding
        If the training series were padded to one length, with zeros or with their last frame, leave
        out a run of equal frames at the end of any series. A run whose place or value goes with the
        class is not taken for padding. A body's frames of zeros are always left out.
    face_front
        Turn each body in space to face one way, and stand up any body whose tilt the training data
        does not explain, as on a mat that was turned. Switch it off if the direction tells classes
        apart. A hand is turned too, but keeps its tilt and its path. A series has no direction.
    reservoir
        "sorn" grows each reservoir from the shuffled training frames, "random" draws its weights,
        and None passes the signals straight on.
    n_neurons
        The size of each reservoir; by default 32, or 64 if there is only one part.
    vigilance
        With "sorn": a frame whose squared distance from every node exceeds this becomes a new node.
        "auto" scales the frames to length 1, and sets it so that the nodes cover them all. A number
        gives Lee & Loo's form, which takes the frames as they are and its weights from Eq. 11.
    sorn_learning_rate
        With "sorn": the share of the way that a node moves towards a frame that it wins.
    noise
        With "sorn": it sees frame t shifted by noise / t².
    pruning
        With "sorn": which nodes with no edge it removes: the "idle" ones, "all", or None.
    input_scaling
        The size of the largest random input weight. Weights that SORN grows with "auto" drive the
        neurons equally hard. The inputs form a vector of about unit length.
    spectral_radius
        The size of the largest eigenvalue of the recurrent weights. A larger one remembers longer.
    smoothing_window
        Frames in a Savitzky–Golay filter, applied before the stretching; odd.
    remove_mean_pose
        Subtract from each signal of a recording its own mean over time.
    pad_to
        Cut or zero-pad the stretched signals to this many frames.
    normalise
        Measure each body in its own bone lengths, or each channel of a series in its own spread.
    whiten
        Decorrelate each reservoir's states, by statistics of the training data.
    cnn_share
        The CNNs' weight in the class scores, from 0 to 1. The rest goes to ridge regression on the
        covariance of the echo states. By default it is 0.1 for a body and 0.25 for a series.
        At 1 the probabilities are the CNNs' own: not calibrated, and there is no `novelty`.
    class_weight
        With None, classes are taken to be as common in new data as in training. With "balanced",
        all are taken to be equally likely, so that a rare class is predicted more often.
    mirror
        Recognise an action that is done with the other hand or leg. A doubtful recording is scored
        as its mirror image if that fits a class clearly better, and the model learns from mirror
        images as far as the training data shows that people use either side. Classes that are each
        other's mirror image, such as "wave left" and "wave right", are found and left alone. If
        you know that the side matters in every class, set it to False. A series has no sides.
        A left hand's swipe to the right mirrors a right hand's to the left, and may be taken for it
        unless the training data has both hands.
    augment
        Learn from up to 11 copies of each body at other paces, sizes and angles too; fewer as the
        dataset grows, and none from about 1,600 short recordings. A series is not copied. It makes
        the fit several times slower, and helps mainly large CNNs.
    n_filters
        The CNN's filters for each kernel size and each view. By default there are 32, or 8 if the
        CNNs are small, as they are with a `cnn_share` of at most 0.1.
    kernel_sizes
        The lengths of those filters, in frames: by default (1, 3, 7), or (1, 3) for small CNNs.
    learning_rate
        Adam's step size: by default 0.001, or 0.01 for small CNNs.
    batch_size
        The recordings in one step.
    n_epochs
        Passes over the training data: by default 36, or 6 for small CNNs.
    device
        Where the CNN runs: "cpu" or "cuda".
    n_jobs
        Threads that share the recordings and the CNNs, in `fit` and `predict`; -1 takes every
        core. The result is the same for any number.
    progress
        Show a progress bar once training has taken two seconds.
    random_state
        A seed fixes the result on one machine.

    Attributes
    ----------
    classes_ : array of labels
    columns_ : tuple of str
        The names of the joints or channels, if the training data had any. New recordings that
        name theirs are put in this order.
    encoder_ : ViewEncoder
    network_ : Committee
        One CNN for each view. Kept on the CPU, whatever `device` is. Predictions on the CPU use a
        copy of its weights, taken at the fit.
    ridge_ : CovarianceReadout or None
    cnn_share_ : float
    settings_ : dict
        The parameters as they were at the fit. `set_params` changes neither them nor `cnn_share_`.

    Examples
    --------
    >>> from soesn import SOConvESNClassifier, datasets
    >>> data = datasets.load("simulated")
    >>> model = SOConvESNClassifier(data.skeleton, random_state=0).fit(data.X, data.y)
    >>> model.predict_proba(data.X[:2]).shape
    (2, 6)
    """

    skeleton: Skeleton | None = None
    _: KW_ONLY
    views: Sequence[str] | Literal["auto"] = "auto"
    channel_groups: ChannelGroups | None = None
    n_frames: int | None = None
    trim_padding: bool = True
    face_front: bool = True
    reservoir: Literal["sorn", "random"] | None = "sorn"
    n_neurons: int | None = None
    vigilance: float | Literal["auto"] = "auto"
    sorn_learning_rate: float = 0.5
    noise: float = 0.1
    pruning: Pruning = None
    input_scaling: float = 0.6
    spectral_radius: float = 0.6
    smoothing_window: int = 1
    remove_mean_pose: bool = False
    pad_to: int | None = None
    normalise: bool = True
    whiten: bool = False
    cnn_share: float | None = None
    class_weight: Literal["balanced"] | None = None
    mirror: bool = True
    augment: bool = False
    n_filters: int | None = None
    kernel_sizes: Sequence[int] | None = None
    learning_rate: float | None = None
    batch_size: int = 8
    n_epochs: int | None = None
    device: str = "cpu"
    n_jobs: int | None = 1
    progress: bool = True
    random_state: int | None = None

    _encoder_class = ViewEncoder
    _network_class = Committee

    @staticmethod
    def paper(skeleton: Skeleton | None = None, **settings: Any) -> LeeLooClassifier:
        """Lee & Loo's model, for joints in metres. `LeeLooClassifier` lists its settings."""
        model = LeeLooClassifier(skeleton)
        only_ours = SOConvESNClassifier().get_params().keys() - model.get_params().keys()
        if foreign := sorted(only_ours & settings.keys()):
            raise ValueError(f"{foreign} belong to our own model, not the paper's; leave them out")
        return model.set_params(**settings)

    def fit(self, X: Sequences, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Build the reservoirs on `X`, fit the readouts, and calibrate them.

        `groups` names the person in each recording, so that the probabilities are calibrated for
        people whom the model has not seen. A dataset's recordings bring their person with them.
        Recordings that hold only NaN or zeros are left out.
        """
        sequences = check_sequences(X)
        if groups is not None:
            if np.shape(groups) != (len(sequences),):
                raise ValueError(
                    f"X holds {len(sequences)} sequences, but groups has shape {np.shape(groups)}"
                )
            sequences.people = np.asarray(groups).tolist()
        return super().fit(sequences, y)

    def novelty(self, X: Sequences) -> Array:
        """For each recording, a score that is higher the less it is like any training class.

        It multiplies two squared distances: of the echo states' level, swing and speed from those
        of the best class, and of the ridge regression's scores from perfect ones. Set a threshold
        from the scores of known actions by new people. Each recording is taken as it is, so an
        action that training saw only on the other side counts as new. An empty one gets infinity.
        """
        sequences = self._checked(X)
        if self.scorer_.confidence is None:
            raise ValueError("novelty needs a model that this version fitted, with cnn_share < 1")
        batches = self.encoder_.batches(sequences)
        scores = np.concatenate([self.scorer_.match(states).novelty for states in batches])
        return np.where(self.scorer_.training_data.empty(sequences), np.inf, scores)

    def prepare(self, X: Checked, labels: Integers, seed: int) -> Prepared:
        """Fit the reservoirs and the ridge regression, and make the CNNs' copies of the states."""
        if self.n_neurons is not None:
            check_count("n_neurons", self.n_neurons, high=MAX_BLOCK)
        check_choice("class_weight", self.class_weight, [None, "balanced"])
        encoder = self.make_encoder(seed)
        assert isinstance(encoder, ViewEncoder)
        known = TrainingData.of(X, labels, self.class_weight == "balanced")
        kept = np.flatnonzero(~known.empty(X))
        if (orphans := np.flatnonzero(~np.isin(labels, labels[kept]))).size:
            raise ValueError(
                f"sequence {orphans[0]}: holds only zeros or NaN, as do all others of its class"
            )
        return readouts.prepare(
            encoder,
            X.subset(kept),
            labels[kept],
            known,
            with_ridge=self.share() < 1,
            mirror=check_flag("mirror", self.mirror),
            augment=check_flag("augment", self.augment),
            n_jobs=self.n_threads(),
        )

    def setting(self, name: str) -> Any:
        """A parameter of the CNNs or, if it is None, the default that suits their share."""
        defaults = _SMALL_CNN if self.share() <= _BODY_SHARE else _LARGE_CNN
        return defaults[name] if (value := getattr(self, name)) is None else value

    def n_threads(self) -> int:
        """`n_jobs` as a positive number."""
        return count_threads(self.n_jobs)

    def share(self) -> float:
        """`cnn_share`, or its default for this kind of data."""
        if self.cnn_share is None:
            return _BODY_SHARE if self.skeleton else _SERIES_SHARE
        return check_number("cnn_share", self.cnn_share, zero=True, high=1)
