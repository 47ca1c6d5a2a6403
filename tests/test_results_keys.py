import textwrap
from itertools import count

import numpy as np
import pytest

from soesn import EchoStateEncoder, report
from soesn.results.keys import code_hash, point_key

NOTEBOOK = """
import functools
import math

GAIN = 2
SIZES = {"small": [1, 2]}
UNUSED = 1

class Shift:
    by = 3

    def apply(self, x):
        return x + self.by

@functools.cache
def inner(x):
    return inner(x - 1) if x > 9 else GAIN * x

def helper(x, floor=0.5):
    return max(floor, *[inner(x) + size for size in SIZES["small"]])

def experiment(x):
    return {"y": math.sqrt(Shift().apply(helper(x))), "label": f"{x:.{GAIN}f}"}
"""


@pytest.fixture
def hash_of(tmp_path):
    numbers = count()

    def hash_source(source):
        path = tmp_path / f"notebook{next(numbers)}.py"
        path.write_text(textwrap.dedent(source))
        scope = {"__name__": "__main__"}
        exec(compile(path.read_text(), str(path), "exec"), scope)
        return code_hash(scope["experiment"])

    return hash_source


def test_keys_are_those_that_the_stored_tables_were_written_with(hash_of):
    assert hash_of(NOTEBOOK) == "4d78c741bd95b977"
    assert point_key("code", {"a": 0.1, "b": [None, "x"]}, "data") == "3017ba7c1c14acca"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("def experiment(x):", 'def experiment(x: float) -> dict:\n    """Words."""\n    # more'),
        ("GAIN * x", "(GAIN\n        *   x)"),
        ('"label"', "'label'"),
        ("GAIN = 2", "GAIN = 2.0"),
        ("UNUSED = 1", "UNUSED = 2\n\n\n"),
    ],
)
def test_what_does_not_change_behaviour_keeps_the_key(hash_of, old, new):
    assert old in NOTEBOOK
    assert hash_of(NOTEBOOK.replace(old, new)) == hash_of(NOTEBOOK)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("math.sqrt", "math.log"),
        ("import math", "import cmath as math"),
        ("GAIN * x", "GAIN + x"),
        ("GAIN = 2", "GAIN = 3"),
        ("[1, 2]", "[1, 3]"),
        ("floor=0.5", "floor=0.6"),
        ("by = 3", "by = 4"),
        ("x + self.by", "x - self.by"),
    ],
)
def test_an_edit_to_anything_the_function_uses_changes_the_key(hash_of, old, new):
    assert hash_of(NOTEBOOK.replace(old, new)) != hash_of(NOTEBOOK)


@pytest.mark.parametrize(
    "source",
    [
        "def make(n):\n    return lambda x: x * n\nexperiment = make({})",
        "from functools import partial\ndef f(x, n): return n\nexperiment = partial(f, n={})",
        "import numpy as np\nW = np.full((2, 2), {})\ndef experiment(x): return W",
        "from sklearn.svm import SVC\nMODEL = SVC(C={})\ndef experiment(x): return MODEL",
        "STEPS = [lambda x: x + {}]\ndef experiment(x): return STEPS",
        "N = {}\ndef experiment(x, n=N): return n",
    ],
)
def test_values_reached_indirectly_count(hash_of, source):
    assert hash_of(source.format(1)) == hash_of(source.format(1)) != hash_of(source.format(2))


def test_a_value_whose_content_is_hidden_is_refused(hash_of):
    with pytest.raises(TypeError, match="rng holds a Generator"):
        hash_of("import numpy\nrng = numpy.random.default_rng()\ndef experiment(): return rng")


def test_a_function_without_source_is_refused():
    with pytest.raises(ValueError, match="cannot find the source"):
        code_hash(eval("lambda: 1"))


def test_numbers_key_by_value():
    def key(**point):
        return point_key("code", point, None)

    assert key(a=1) == key(a=1.0) == key(a=np.int32(1)) == key(a=np.float64(1))
    assert key(a=0.3) == key(a=0.1 + 0.2)
    assert key(a=1, b=[2, 3]) == key(b=np.array([2, 3]), a=1)
    assert len({key(a=value) for value in [1, True, "1", [1], None, np.nan, 1.000001]}) == 7
    assert key(a=2**60) != key(a=2**60 + 1)


def test_search_spaces_that_mean_different_things_have_different_keys(hash_of):
    spaces = [(1, 4), [1, 4], (1.0, 4.0), (0.001, 0.003), [0.001, 0.003]]
    assert len({point_key("code", {"space": {"x": x}}, None) for x in spaces}) == len(spaces)
    for source in ["X = {}\ndef experiment(): return X", "X = {}\ndef experiment(x=X): return x"]:
        assert len({hash_of(source.format(x)) for x in spaces}) == len(spaces)


@pytest.mark.parametrize(
    ("before", "body"),
    [
        ("from soesn import report", "return report.published['lee_loo']['sorn']['noise']"),
        ("from soesn import report as r", "return r.published['lee_loo']['sorn'].get(name)"),
        ("import soesn", "p = soesn.report.published['lee_loo']; s = p['sorn']; return s[name]"),
        ("from soesn.report import published", "return published['lee_loo']['sorn']['noise']"),
        ("from soesn import report\nP = report.published['lee_loo']", "return P['sorn']['noise']"),
        ("", "from soesn import report; return report.published['lee_loo']['sorn']"),
        ("", "from soesn.report import published as p; return p['lee_loo']['sorn']"),
        (
            "from soesn import report\ndef sorn(): return report.published['lee_loo']['sorn']",
            "return sorn()['noise']",
        ),
    ],
)
def test_only_the_published_values_that_are_read_count(hash_of, monkeypatch, before, body):
    source = f"{before}\ndef experiment(name): {body}"
    original = hash_of(source)
    monkeypatch.setitem(report.published["lee_loo"]["table4"]["florence3d"], "BO", 1.0)
    monkeypatch.setitem(report.published["lee_loo"], "table9", {})
    assert hash_of(source) == original
    monkeypatch.setitem(report.published["lee_loo"]["sorn"], "noise", 0.2)
    assert hash_of(source) != original


def test_a_fitted_estimator_counts_with_what_it_has_learnt():
    def reading(encoder):
        return code_hash(lambda: encoder.scale_)

    one, again, other = (
        EchoStateEncoder(reservoir=None, normalise=True).fit([[[0.0], [top]]]) for top in (1, 1, 5)
    )
    assert reading(one) == reading(again) != reading(other)
