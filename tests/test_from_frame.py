"""A DataFrame gives what its CSV file would, whatever types and index it has."""

import numpy as np
import pandas as pd
import pytest
from test_read_csv import as_table

from soesn import Skeleton, datasets

TABLE = pd.DataFrame(
    {
        "sequence": [10, 2, 2],
        "label": ["walk", "sit", "sit"],
        "subject": [12, 7, 7],
        "frame": [1, 2, 1],
        "grip": [3.0, np.nan, 0.5],
        "touch": [1, 0, 1],
    }
)
CLOCK = pd.to_timedelta(TABLE["frame"], unit="ms")
FORMS = {
    "plain": TABLE,
    "categorical": TABLE.astype("category"),
    "unused category": TABLE.astype({"label": pd.CategoricalDtype(["run", "sit", "walk"])}),
    "nullable": TABLE.convert_dtypes().astype({"touch": "boolean"}),
    "objects": TABLE.astype(object),
    "text": TABLE.astype(str),
    "narrow types": TABLE.astype({"grip": "float32", "touch": bool, "subject": float}),
    "repeated index": TABLE.set_axis(["a", "a", None]),
    "keys in the index": TABLE.set_index(["sequence", "frame"]),
    "keys in both": TABLE.set_index("sequence", drop=False),
    "durations": TABLE.assign(frame=CLOCK),
    "dates": TABLE.assign(frame=pd.Timestamp("2020-03-02", tz="UTC") + CLOCK),
    "capitals": TABLE.rename(columns=str.upper),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_give_the_same_data_and_stay_as_they_were(form):
    before = FORMS[form].copy(deep=True)
    data = datasets.from_frame(FORMS[form], scale=2)
    np.testing.assert_array_equal(np.concatenate(data.X), [[1, 2], [np.nan, 0], [6, 2]])
    assert (data.ids.tolist(), [len(x) for x in data.X]) == (["2", "10"], [2, 1])
    assert (data.y.tolist(), data.subjects.tolist()) == (["sit", "walk"], [7, 12])
    pd.testing.assert_frame_equal(FORMS[form], before)


def test_columns_may_be_numbered_and_share_no_memory_with_the_data():
    table = pd.DataFrame(np.array([[1.0, 0, 0.5, 0.25], [1, 0, 0.75, 0.125]]))
    data = datasets.from_frame(table, sequence=0, label=1, channels=[3, 2])
    table.iloc[:, 2:] = 9.0
    assert (data.X[0].tolist(), data.columns) == ([[0.25, 0.5], [0.125, 0.75]], ("3", "2"))


def test_levels_of_column_names_give_a_body():
    bodies = datasets.simulate(2, 1).subset([0, 1])
    table = as_table(bodies)
    table.columns = pd.MultiIndex.from_tuples(name.rpartition("_")[::2] for name in table)
    data = datasets.from_frame(table)
    assert data.skeleton == Skeleton.layout("kinect_v1")
    np.testing.assert_array_equal(np.concatenate(data.X), np.concatenate(bodies.X))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"label": ["walk", None, "sit"]}, "row b, column 'label': the cell is empty"),
        ({"label": ["walk", "sit", "run"]}, "row c: sequence '2' has label 'run'.* on row b"),
        ({"grip": [1, "high", 2]}, "row b, column 'grip': 'high' is not a number"),
        ({"grip": [1, 2, np.inf]}, "row c, column 'grip': the value is infinite"),
        ({"grip": 1j}, "row a, column 'grip': '1j' is not a number"),
        ({"grip": pd.Timestamp("2020-03-02")}, "row a, column 'grip'.* is not a number"),
        ({"grip": [[1], [2], [3]]}, r"row a, column 'grip': '\[1\]' is not a number"),
        ({"grip": "0,5"}, "row a, column 'grip': '0,5' does not fit decimal='.'"),
        ({"frame": 1}, "row b and row c: sequence '2' has frame 1 twice"),
        ({"Grip": 1}, "more than one column named 'grip'"),
    ],
)
def test_a_wrong_row_is_named_by_its_index(change, message):
    with pytest.raises(ValueError, match=message):
        datasets.from_frame(TABLE.set_axis(list("abc")).assign(**change))


def test_what_is_no_table_of_frames_is_refused():
    with pytest.raises(TypeError, match="must be a pandas DataFrame, found ndarray"):
        datasets.from_frame(TABLE.to_numpy())
    with pytest.raises(ValueError, match="no rows"):
        datasets.from_frame(TABLE[:0])
