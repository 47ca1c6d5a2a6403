"""Lee & Loo's SO-ConvESN as a scikit-learn classifier."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Literal

from soesn._utils.types import Integers
from soesn.checks import Checked
from soesn.models.base import EchoStateClassifier, Prepared
from soesn.models.paper.encoder import EchoStateEncoder
from soesn.models.scorer import Scorer
from soesn.models.training_data import TrainingData
from soesn.network import MultiscaleCNN
from soesn.reservoir import Rescale
from soesn.skeleton import Skeleton
from soesn.sorn import Distance, Pruning
from soesn.stability import RecurrenceTuner


@dataclass(eq=False, repr=False)
class LeeLooClassifier(EchoStateClassifier):
    """SO-ConvESN as Lee & Loo describe it (§3.3): a reservoir for each body part, and one CNN.

    `SOConvESNClassifier.paper(...)` makes one. `X` is a list of `(frames, joints, 3)` recordings
    in metres, of any lengths, or one stacked array. NaN marks a missing value. Labels may be
    strings.

    Parameters
    ----------
    skeleton
        The body parts. With None, all channels form one part, and are not centred on the hips.
    reservoir
        "sorn" grows each part's reservoir from its training frames. "random" draws its weights,
        and None passes the coordinates straight on; both ignore SORN's settings.
    n_neurons
        The number of neurons N in each part's reservoir; by default three for each coordinate of
        the longest limb. With no skeleton, three for each channel and at least 48.
    vigilance
        V of Eq. 7: a frame that is farther than this from every node of SORN becomes a new node.
    distance
        Whether that distance is "euclidean", as the text says, or "squared", as Eq. 4 prints it.
    sorn_learning_rate
        ε of Eq. 8: the fraction of the distance by which the nearest node moves towards a frame.
    noise
        η of Eq. 1: SORN sees frame t shifted by η / t².
    pruning
        Which nodes with no edge SORN removes: "idle" (those that were nearest to no frame since the
        last pruning), "all", or None.
    top_up
        If the training frames run out before SORN has N nodes, it passes over them again, without
        pruning and then at ever lower vigilance. With False, such a reservoir stays smaller.
    directed
        Whether an edge of SORN (Eq. 9) runs only from the nearest node to the second nearest.
    rescale
        Whether Eq. 11 takes one minimum and maximum for the whole "matrix" of SORN's nodes, or
        one for each "coordinate", or for each "node".
    input_scaling
        I_S of Eq. 11: the size of the largest input weight.
    spectral_radius
        S_R of Eq. 12: the size of the largest eigenvalue of the recurrent weights.
    tuner
        A `RecurrenceTuner` chooses I_S and S_R for each part instead. The paper calls this SORN-E.
    origin
        Whether each "frame" is centred on its own hips, or each "recording" on its mean hips.
    smoothing_window
        The length of the Savitzky–Golay filter in frames, which must be odd.
    remove_mean_pose
        Subtract from each recording its own mean over time.
    pad_to
        "longest" pads every recording with zeros to the length of the longest one in training, as
        §4.2 does. A number pads or cuts each to that many frames, and None leaves them as they are.
    normalise
        Bring the training data to a standard size, so that its unit does not matter. Otherwise
        joints must be in metres.
    whiten
        Decorrelate each part's states, by statistics of the training data.
    n_filters
        The CNN's filters for each kernel size and each group of parts: arms, legs and trunk.
    kernel_sizes
        The lengths of those filters, in frames.
    learning_rate
        Adam's step size.
    batch_size
        The number of recordings in one training step.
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
    columns_ : tuple of str
        The names of the joints or channels, if the training data had any. New recordings that
        name theirs are put in this order.
    encoder_ : EchoStateEncoder
    network_ : MultiscaleCNN
        Kept on the CPU, whatever `device` is. Predictions on the CPU use a copy of its weights,
        taken at the fit.
    settings_ : dict
        The parameters as they were at the fit. `set_params` does not change them.

    Examples
    --------
    >>> from soesn import SOConvESNClassifier, datasets
    >>> data = datasets.load("simulated")
    >>> model = SOConvESNClassifier.paper(data.skeleton, n_filters=16, n_epochs=4)
    >>> list(model.fit(data.X, data.y).encoder_.reservoirs_)
    ['left_arm', 'right_arm', 'left_leg', 'right_leg', 'trunk']
    """

    skeleton: Skeleton | None = None
    _: KW_ONLY
    reservoir: Literal["sorn", "random"] | None = "sorn"
    n_neurons: int | None = None
    vigilance: float = 0.05
    distance: Distance = "euclidean"
    sorn_learning_rate: float = 0.5
    noise: float = 0.1
    pruning: Pruning = "idle"
    top_up: bool = True
    directed: bool = False
    rescale: Rescale = "matrix"
    input_scaling: float = 0.1
    spectral_radius: float = 0.99
    tuner: RecurrenceTuner | None = None
    origin: Literal["frame", "recording"] = "frame"
    smoothing_window: int = 5
    remove_mean_pose: bool = False
    pad_to: int | Literal["longest"] | None = "longest"
    normalise: bool = False
    whiten: bool = False
    n_filters: int = 128
    kernel_sizes: Sequence[int] = (2, 3, 4)
    learning_rate: float = 0.001
    batch_size: int = 4
    n_epochs: int = 64
    device: str = "cpu"
    progress: bool = True
    random_state: int | None = None

    _encoder_class = EchoStateEncoder
    _network_class = MultiscaleCNN

    def prepare(self, X: Checked, labels: Integers, seed: int) -> Prepared:
        """Fit the reservoirs, and run the training recordings through them."""
        encoder = self.make_encoder(seed)
        states = encoder.fit_transform(X)
        known = TrainingData.of(X, labels).with_traits(X, self.skeleton)
        return Prepared(Scorer(known, encoder), states, labels)
