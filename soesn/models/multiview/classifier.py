"""Our own model as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import numpy as np

from soesn._utils.types import Array, Integers, Sequences
from soesn.checks import check_count, check_flag, check_number, check_sequences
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


@dataclass(eq=False, repr=False)
class SOConvESNClassifier(EchoStateClassifier):
    """Reservoirs for several views of each body part, read by CNNs and by ridge regression.

    This is our own model. Its defaults are our best recipe for a small dataset, and need no
    search. `SOConvESNClassifier.paper(...)` returns Lee & Loo's model instead.

    `X` is a list of `(frames, joints, 3)` recordings of any lengths, or one stacked array. Joints
    may have two axes. With `skeleton=None` it may hold `(frames, channels)` series. NaN marks a
    missing value. Labels may be strings.

    Parameters
    ----------
    skeleton
        The body parts, or None for any time series.
    views
        What the reservoirs are fed: signals joined by "+", such as `["pose", "bones+motion"]`.
        A body has the signals pose, offset, velocity, motion, speed, bones and distances. A series
        has value, change1 to change4, and time. "auto" takes five views of a body or eight of a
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
    face_front
        Turn each body in space to face one way, and stand up any body whose tilt the training data
        does not explain, as on a mat that was turned. Switch it off if the direction tells classes
        apart. A series has no direction.
    reservoir
        "random" draws each reservoir's weights, "sorn" grows them from the shuffled training
        frames, and None passes the signals straight on.
    n_neurons
        The size of each reservoir; by default 32, or 64 if there is only one part.
    vigilance
        With "sorn": a frame whose squared distance from every node exceeds this becomes a new node.
    sorn_learning_rate
        With "sorn": the share of the way that a node moves towards a frame that it wins.
    noise
        With "sorn": it sees frame t shifted by noise / t².
    pruning
        With "sorn": which nodes with no edge it removes: the "idle" ones, "all", or None.
    input_scaling
        The size of the largest input weight. The inputs form a vector of about unit length.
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
        covariance of the echo states. By default it is 0.4 for a body and 0.25 for a series.
    mirror
        Learn from each body's mirror image too: almost fully if the training data shows that people
        use either side, not at all if it shows that the side tells classes apart, and else a
        little. If you know that it does, set it to False. A series has no mirror image.
    augment
        Learn from up to 11 copies of each body at other paces, sizes and angles too; fewer as the
        dataset grows, and none from about 1,300 short recordings. A series is not copied.
    n_filters
        The CNN's filters for each kernel size and each view.
    kernel_sizes
        The lengths of those filters, in frames.
    learning_rate
        Adam's step size.
    batch_size
        The recordings in one step.
    n_epochs
        Passes over the training data.
    device
        Where the CNN runs: "cpu" or "cuda".
    progress
        Show a progress bar once training has taken two seconds.
    random_state
        A seed fixes the result on one machine.

    Attributes
    ----------
    classes_ : (classes,)
    encoder_ : ViewEncoder
    network_ : Committee
        One CNN for each view. Kept on the CPU, whatever `device` is. Predictions on the CPU use a
        copy of its weights, taken at the fit.
    ridge_ : CovarianceReadout or None
    cnn_share_, settings_
        The share and the parameters as they were at the fit. `set_params` does not change them.

    Examples
    --------
    >>> from soesn import SOConvESNClassifier, datasets
    >>> data = datasets.load("simulated")
    >>> model = SOConvESNClassifier(data.skeleton, n_epochs=4, random_state=0).fit(data.X, data.y)
    >>> model.predict_proba(data.X[:2]).shape
    (2, 6)
    """

    skeleton: Skeleton | None = None
    _: KW_ONLY
    views: Sequence[str] | Literal["auto"] = "auto"
    channel_groups: ChannelGroups | None = None
    n_frames: int | None = None
    face_front: bool = True
    reservoir: Literal["sorn", "random"] | None = "random"
    n_neurons: int | None = None
    vigilance: float = 0.05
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
    mirror: bool = True
    augment: bool = True
    n_filters: int = 32
    kernel_sizes: Sequence[int] = (1, 3, 7)
    learning_rate: float = 0.001
    batch_size: int = 8
    n_epochs: int = 36
    device: str = "cpu"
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

    def examples(
        self, X: list[Array], labels: Integers, known: TrainingData
    ) -> tuple[list[Array], Integers]:
        """The recordings that are not empty, and their labels."""
        kept = np.flatnonzero(~known.empty(X))
        if kept.size == len(X):
            return X, labels
        if (orphans := np.flatnonzero(~np.isin(labels, labels[kept]))).size:
            raise ValueError(
                f"sequence {orphans[0]}: holds only zeros or NaN, as do all others of its class"
            )
        return [X[i] for i in kept], labels[kept]

    def prepare(self, X: Sequences, labels: Integers, seed: int) -> Prepared:
        """Fit the reservoirs and the ridge regression, and make the CNNs' copies of the states."""
        if self.n_neurons is not None:
            check_count("n_neurons", self.n_neurons, high=MAX_BLOCK)
        encoder = self.make_encoder(seed)
        assert isinstance(encoder, ViewEncoder)
        return readouts.prepare(
            encoder,
            check_sequences(X),
            labels,
            with_ridge=self.share() < 1,
            mirror=check_flag("mirror", self.mirror),
            augment=check_flag("augment", self.augment),
        )

    def share(self) -> float:
        """`cnn_share`, or its default for this kind of data."""
        if self.cnn_share is None:
            return 0.4 if self.skeleton else 0.25
        return check_number("cnn_share", self.cnn_share, zero=True, high=1)
