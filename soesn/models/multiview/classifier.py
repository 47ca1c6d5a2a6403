"""SO-ConvESN as a scikit-learn classifier."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from soesn._utils.types import Array, Floats, Integers, Sequences, State
from soesn.checks import (
    MAX_FILTERS,
    check_count,
    check_flag,
    check_number,
    check_sequences,
    check_weights,
    draw_seed,
    encode_labels,
)
from soesn.models.explanation import Explanation, trace
from soesn.models.multiview import readouts
from soesn.models.multiview.covariance import MAX_BLOCK, CovarianceReadout
from soesn.models.multiview.readouts import Prepared
from soesn.models.multiview.signals import ChannelGroups
from soesn.models.multiview.views import ViewEncoder
from soesn.models.paper.encoder import EchoStateEncoder
from soesn.network import Committee, MultiscaleCNN
from soesn.skeleton import Skeleton
from soesn.sorn import Pruning
from soesn.training import Runner, Training, load_weights

if TYPE_CHECKING:
    from soesn.stability import RecurrenceTuner


class SOConvESNClassifier(ClassifierMixin, BaseEstimator):
    """Reservoirs, one for each body part, read by a multiscale CNN and by ridge regression.

    The defaults are our best recipe for a small dataset, and need no search.
    `SOConvESNClassifier.paper(...)` sets them to the model of Lee & Loo §3.3.

    `X` is a list of `(frames, joints, 3)` recordings of any lengths, or one stacked array. Joints
    may have two axes. With `skeleton=None` it may hold `(frames, channels)` series. NaN marks a
    missing value. Labels may be strings.

    Parameters
    ----------
    skeleton, views, channel_groups, n_frames, face_front
        As in `ViewEncoder`. `views=None` takes the paper's `EchoStateEncoder` instead.
    reservoir, n_neurons, vigilance, sorn_learning_rate, noise, pruning
        As in whichever of the two encoders is taken.
    input_scaling, spectral_radius, tuner, smoothing_window, remove_mean_pose
        Likewise.
    pad_to, normalise, whiten
        Likewise.
    cnn_share
        The CNN's weight in the class scores, from 0 to 1. The rest goes to ridge regression on the
        covariance of the echo states. By default it is 0.4 for a body and 0.25 for a series.
    mirror
        Learn from each body's mirror image too: almost fully if the training data shows that people
        use either side, not at all if it shows that the side tells classes apart, and else a
        little. If you know that it does, set it to False. It needs `views`.
    augment
        Learn from up to 11 copies of each body at other paces, sizes and angles too; fewer as the
        dataset grows, and none from about 1,300 short recordings. It needs `views`.
    n_filters, kernel_sizes
        F and k of `MultiscaleCNN`.
    learning_rate, batch_size, n_epochs
        Adam's step size, the sequences in a step, and the passes over the training data.
    device
        "cpu" or "cuda", for the CNN.
    progress
        Show a progress bar once training has taken two seconds.
    random_state
        A seed fixes the result on one machine.

    Attributes
    ----------
    classes_ : (classes,)
    encoder_ : ViewEncoder or EchoStateEncoder
    network_ : Committee or MultiscaleCNN
        One CNN for each view, or the paper's single one. Kept on the CPU, whatever `device` is.
        Predictions on the CPU use a copy of its weights, taken at the fit.
    ridge_ : CovarianceReadout or None
    cnn_share_, settings_
        The share and the parameters as they were at the fit. `set_params` does not change them.

    Examples
    --------
    >>> from soesn import datasets
    >>> data = datasets.load("simulated")
    >>> model = SOConvESNClassifier(data.skeleton, n_epochs=4, random_state=0).fit(data.X, data.y)
    >>> model.predict_proba(data.X[:2]).shape
    (2, 6)
    """

    def __init__(
        self,
        skeleton: Skeleton | None = None,
        *,
        views: Sequence[str] | Literal["auto"] | None = "auto",
        channel_groups: ChannelGroups | None = None,
        n_frames: int | None = None,
        face_front: bool = True,
        reservoir: Literal["sorn", "random"] | None = "random",
        n_neurons: int | None = None,
        vigilance: float = 0.05,
        sorn_learning_rate: float = 0.5,
        noise: float = 0.1,
        pruning: Pruning = None,
        input_scaling: float = 0.6,
        spectral_radius: float = 0.6,
        tuner: "RecurrenceTuner | None" = None,
        smoothing_window: int = 1,
        remove_mean_pose: bool = False,
        pad_to: int | None = None,
        normalise: bool = True,
        whiten: bool = False,
        cnn_share: float | None = None,
        mirror: bool = True,
        augment: bool = True,
        n_filters: int = 32,
        kernel_sizes: Sequence[int] = (1, 3, 7),
        learning_rate: float = 0.001,
        batch_size: int = 8,
        n_epochs: int = 36,
        device: str = "cpu",
        progress: bool = True,
        random_state: int | None = None,
    ) -> None:
        self.skeleton = skeleton
        self.views = views
        self.channel_groups = channel_groups
        self.n_frames = n_frames
        self.face_front = face_front
        self.reservoir = reservoir
        self.n_neurons = n_neurons
        self.vigilance = vigilance
        self.sorn_learning_rate = sorn_learning_rate
        self.noise = noise
        self.pruning = pruning
        self.input_scaling = input_scaling
        self.spectral_radius = spectral_radius
        self.tuner = tuner
        self.smoothing_window = smoothing_window
        self.remove_mean_pose = remove_mean_pose
        self.pad_to = pad_to
        self.normalise = normalise
        self.whiten = whiten
        self.cnn_share = cnn_share
        self.mirror = mirror
        self.augment = augment
        self.n_filters = n_filters
        self.kernel_sizes = kernel_sizes
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.n_epochs = n_epochs
        self.device = device
        self.progress = progress
        self.random_state = random_state

    @classmethod
    def paper(cls, skeleton: Skeleton | None = None, **settings: Any) -> Self:
        """The model as Lee & Loo describe it, for joints in metres. Any setting can be changed."""
        encoder = EchoStateEncoder(skeleton).get_params(deep=False)
        model = cls(**encoder, views=None, cnn_share=1.0, n_filters=128, kernel_sizes=(2, 3, 4))
        return model.set_params(**{"batch_size": 4, "n_epochs": 64} | settings)

    def fit(self, X: Sequences, y: ArrayLike) -> Self:
        """Build the reservoirs on `X`, then fit the readouts to their echo states."""
        n_epochs = check_count("n_epochs", self.n_epochs)
        sequences = list(X)
        classes, labels = encode_labels(y, len(sequences))
        seed = draw_seed(self.random_state)
        encoder, ridge, states = self.prepare(sequences, labels, seed)
        training = self.start_training(encoder, states, labels, seed)
        del states  # The training holds its own copy.
        training.run(n_epochs if self.cnn_share != 0 else 0, self.progress)
        return self.adopt(classes, encoder, ridge, training.state(weights_only=True))

    def predict_proba(self, X: Sequences) -> Array:
        """The probability of each of `classes_`. No sequence affects another's."""
        check_is_fitted(self)
        runner = self._cpu_runner if self.device == "cpu" else Runner(self.network_, self.device)
        scores = []
        for states, ridge_scores in readouts.read(self.encoder_, self.ridge_, X):
            cnn_scores = runner.log_probabilities(runner.pack(states))
            scores.append(readouts.blend(cnn_scores, ridge_scores, self.cnn_share_))
        return np.exp(np.concatenate(scores))

    def predict(self, X: Sequences) -> NDArray[Any]:
        """The most probable label of each sequence."""
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def explain(self, sequence: ArrayLike, label: Any = None) -> Explanation:
        """Trace the score of `label`, by default the predicted one, to frames and body parts."""
        check_is_fitted(self)
        (checked,) = check_sequences([sequence], self.encoder_.frame_shape_)
        label = self.predict([checked]).tolist()[0] if label is None else label
        if label not in (classes := self.classes_.tolist()):
            raise ValueError(f"label must be one of {classes}, found {label!r}")
        direction = np.eye(len(classes))[classes.index(label)] - 1 / len(classes)
        cnn, ridge = np.outer(
            [self.cnn_share_, (1 - self.cnn_share_) * readouts.RIDGE_SCALE], direction
        )
        return trace(checked, label, self.encoder_, self.network_, cnn, self.ridge_, ridge)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the fitted model to one file, whole or not at all. `soesn.load` reads it."""
        from soesn.models.storage import (
            save,  # which builds classifiers, and so imports this module
        )

        save(self, path)

    # The steps of `fit`, which a search takes one at a time.

    def make_encoder(self, seed: int) -> EchoStateEncoder:
        """An unfitted encoder with this model's settings."""
        kind = EchoStateEncoder if self.views is None else ViewEncoder
        for name in ("channel_groups", "n_frames") if self.views is None else ():
            if getattr(self, name) is not None:
                raise ValueError(f"the paper's encoder (views=None) takes no {name}")
        settings = {name: getattr(self, name) for name in kind().get_params()}
        encoder: EchoStateEncoder = clone(kind(**settings)).set_params(random_state=seed)
        return encoder

    def prepare(self, X: Sequence[ArrayLike], labels: Integers, seed: int) -> Prepared:
        """Fit all that comes before the CNN."""
        with_ridge = self.share() < 1
        self._filter_shape()  # A bad setting is refused before the work, not after it.
        if self.n_neurons is not None and (with_ridge or self.views is not None):
            check_count("n_neurons", self.n_neurons, high=MAX_BLOCK)
        return readouts.prepare(
            self.make_encoder(seed),
            X,
            labels,
            with_ridge=with_ridge,
            mirror=check_flag("mirror", self.mirror),
            augment=check_flag("augment", self.augment),
        )

    def start_training(
        self, encoder: EchoStateEncoder, states: list[Floats], labels: Integers, seed: int
    ) -> Training:
        """A new CNN for the echo states of a fitted encoder, at epoch 0."""
        return Training(
            self._make_network(encoder, int(labels.max()) + 1, seed),
            states,
            labels,
            n_copies=len(states) // len(labels),
            learning_rate=self.learning_rate,
            batch_size=self.batch_size,
            seed=seed,
            device=self.device,
        )

    def adopt(
        self,
        classes: NDArray[Any],
        encoder: EchoStateEncoder,
        ridge: CovarianceReadout | None,
        state: State,
    ) -> Self:
        """Become the fitted model that has these parts, and the weights of a training state."""
        network = self._make_network(encoder, len(classes), seed=0)
        load_weights(network, state)
        self.classes_, self.encoder_, self.ridge_, self.network_ = classes, encoder, ridge, network
        self.cnn_share_, self.settings_ = self.share(), self.get_params(deep=False)
        self._cpu_runner = Runner(network)
        return self

    def share(self) -> float:
        """`cnn_share`, or its default for this kind of data."""
        if self.cnn_share is None:
            return 0.4 if self.skeleton else 0.25
        return check_number("cnn_share", self.cnn_share, zero=True, high=1)

    def _filter_shape(self) -> tuple[int, list[int]]:
        n_filters = check_count("n_filters", self.n_filters, high=MAX_FILTERS)
        if np.ndim(self.kernel_sizes) != 1 or not len(self.kernel_sizes):
            raise ValueError(f"kernel_sizes must be like (2, 3, 4), found {self.kernel_sizes!r}")
        return n_filters, [check_count("a kernel size", k) for k in self.kernel_sizes]

    def _make_network(
        self, encoder: EchoStateEncoder, n_classes: int, seed: int
    ) -> MultiscaleCNN | Committee:
        n_filters, sizes = self._filter_shape()
        groups = encoder.group_sizes_
        n_weights = n_filters * (sum(sizes) * sum(groups) + len(sizes) * len(groups) * n_classes)
        check_weights("CNN", n_weights)
        kind = Committee if isinstance(encoder, ViewEncoder) else MultiscaleCNN
        return kind(groups, n_classes, n_filters, sizes, seed)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.allow_nan = True
        return tags
