import matplotlib.pyplot as plt
import numpy as np
import pytest
import torch

from soesn import Explanation, SOConvESNClassifier, datasets, plots
from soesn.checks import check_sequences
from soesn.skeleton import PARTS

DATA = datasets.load("simulated")
TRAIN, TEST = (DATA.subset(rows) for rows in DATA.splits()[0])


@pytest.fixture(scope="module")
def default():
    return SOConvESNClassifier(DATA.skeleton, n_epochs=8, random_state=0).fit(TRAIN.X, TRAIN.y)


@pytest.fixture(scope="module")
def paper():
    model = SOConvESNClassifier.paper(
        DATA.skeleton, pad_to=None, n_filters=8, n_epochs=8, random_state=0
    )
    return model.fit(TRAIN.X, TRAIN.y)


def test_the_cnns_share_lies_in_the_windows_that_won_the_pooling(paper):
    x, network = TEST.X[0], paper.network_
    states = torch.tensor(paper.encoder_.transform([x])[0]).T
    weights = (network.output.weight[1] - network.output.weight.mean(dim=0)).view(9, 8)
    groups = [group for group in states.split(network.group_sizes) for _ in range(3)]
    expected = torch.zeros(len(x))
    for convolution, group, own in zip(network.convolutions, groups, weights, strict=True):
        k = convolution.kernel_size[0]
        for f, (peak, start) in enumerate(zip(*convolution(group).max(dim=1), strict=True)):
            if peak > 0:
                products = convolution.weight[f] * group[:, start : start + k]
                expected[start : start + k] += own[f] * products.sum(dim=0)
    explanation = paper.explain(x, paper.classes_[1])
    np.testing.assert_allclose(explanation.cnn.sum(axis=1), expected.detach(), atol=1e-5)
    assert not explanation.ridge.any()


@pytest.mark.parametrize("n_frames", [1, 9, None])
def test_the_ridges_share_adds_up_to_its_score(default, n_frames):
    x = TEST.X[3][:n_frames]
    ((_, reading),) = default.scorer_.read(check_sequences([x]))
    slope = default.scorer_.confidence.slope * reading.trust[0]
    score = 0.9 * slope * reading.ridge_scores[0]
    for label, expected in zip(default.classes_, score - score.mean(), strict=True):
        assert default.explain(x, label).ridge.sum() == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_padding_gets_no_evidence_and_moves_the_rest(name, request):
    model, x = request.getfixturevalue(name), TEST.X[0]
    plain, padded = model.explain(x), model.explain(np.pad(x, [(5, 3), (0, 0), (0, 0)]))
    assert plain.label == model.predict([x])[0]
    np.testing.assert_allclose(padded.evidence, np.pad(plain.evidence, [(5, 3), (0, 0)]))


def test_a_planted_event_is_found_and_removing_it_hurts_most():
    rng = np.random.default_rng(0)
    X, y, starts = rng.normal(0, 0.3, (60, 100, 3)), np.arange(60) % 2, rng.integers(10, 80, 60)
    for x, label, start in zip(X, y, starts, strict=True):
        x[start : start + 8, 1] += 3 * (2 * label - 1)
    model = SOConvESNClassifier(n_epochs=8, random_state=0).fit(X[:40], y[:40])
    named, random = X[40:].copy(), X[40:].copy()
    for i, start in enumerate(starts[40:]):
        explanation = model.explain(X[40 + i])
        assert max(explanation.by_part, key=explanation.by_part.get) == "channel 1"
        assert start - 4 <= explanation.frames[0] < start + 12
        named[i, explanation.frames[:20]] = random[i, rng.permutation(100)[:20]] = np.nan
    right = [model.predict_proba(Z)[range(20), y[40:]].mean() for Z in (named, random)]
    assert right[0] < right[1] - 0.15


def test_an_unknown_label_is_refused(default):
    with pytest.raises(ValueError, match="label must be one of .* found 'fly'"):
        default.explain(TEST.X[0], "fly")


def test_the_drawing_colours_each_limb_by_its_evidence():
    values = np.zeros((14, 5))
    values[:2, 1] = 3  # the right arm, in the first of seven stretches
    explanation = Explanation("wave", PARTS, values, 0 * values)
    fig = plots.evidence(explanation, TEST.X[0][:14], DATA.skeleton)
    first, second = (fig.axes[0].collections[i].get_colors() for i in (1, 3))
    red = [bone for bone, (r, _, b, _) in zip(DATA.skeleton.bones, first, strict=True) if r > 2 * b]
    assert [end for _, end in red] == list(DATA.skeleton.right_arm)
    assert np.ptp(second, axis=0).max() == 0
    np.testing.assert_array_equal(fig.axes[1].images[0].get_array(), values.T)
    plt.close(fig)
