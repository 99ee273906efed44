"""Whatever pandas or NumPy writes comes back bit for bit, or is called ambiguous."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mset_gym.reading import read_rewards

shapes = st.tuples(st.integers(1, 8), st.integers(2, 5))
tables = arrays(np.float64, shapes, elements=st.floats(0, 1))
names = st.lists(st.from_regex(r"x[a-c ,;'\"é=<]{0,6}z", fullmatch=True), min_size=5, unique=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("round_trips")


@given(
    tables,
    st.none() | names,
    st.sampled_from([",.", ",,", ";.", ";,", "\t.", "\t,"]),
    st.sampled_from([None, "rounds", "dates"]),
    st.sampled_from(["utf-8", "utf-8-sig"]),
    st.sampled_from(["\n", "\r\n"]),
)
def test_a_csv_from_pandas(folder, values, names, marks, index, encoding, line_end):
    frame = pd.DataFrame(values, columns=names and names[: values.shape[1]])
    if index == "dates":
        frame.index = pd.date_range("2024-01-01", periods=len(frame), freq="h")
    frame.to_csv(
        folder / "r.csv",
        sep=marks[0],
        decimal=marks[1],
        index=bool(index),
        encoding=encoding,
        lineterminator=line_end,
    )
    could_be_a_round = list(frame.columns) == [0, 1] and not index
    result = read_rewards(folder / "r.csv", header=could_be_a_round or None)
    assert result.to_numpy().tobytes() == values.tobytes()
    assert list(result.columns) == list(map(str, frame.columns))


@given(tables, st.sampled_from(" ,;\t"))
def test_a_text_file_from_numpy(folder, values, separator):
    np.savetxt(folder / "r.txt", values, delimiter=separator)
    assert read_rewards(folder / "r.txt").to_numpy().tobytes() == values.tobytes()


@given(arrays(np.int64, shapes, elements=st.integers(0, 1)))
def test_clicks_without_a_header_never_lose_a_round(folder, values):
    np.savetxt(folder / "r.csv", values, "%d", ",")
    if len(values) > 1 and values[0].tolist() == [0, 1]:
        with pytest.raises(ValueError, match="header=True or header=False"):
            read_rewards(folder / "r.csv")
    else:
        np.testing.assert_array_equal(read_rewards(folder / "r.csv"), values)


@given(tables, st.sampled_from(["<f8", ">f8", "f4", "f2", "?"]), st.sampled_from("CF"))
def test_binary_files(folder, values, dtype, order):
    stored = values.astype(dtype, order=order)
    np.save(folder / "r.npy", stored)
    np.testing.assert_array_equal(read_rewards(folder / "r.npy"), stored)
    pd.DataFrame(values).rename(columns=str).to_parquet(folder / "r.parquet")
    assert read_rewards(folder / "r.parquet").to_numpy().tobytes() == values.tobytes()


@given(tables, st.floats(-1e6, 1e6), st.floats(1e-3, 1e6))
def test_a_range_maps_into_the_unit_interval(values, low, length):
    high = low + length
    raw = np.clip(low + values * length, low, high)
    as_given = {"keep_rows": range(len(raw)), "columns": range(raw.shape[1])}  # 2 may be 1 + 1.
    result = read_rewards(raw, scale=[low, high], **as_given).to_numpy()
    assert 0 <= result.min() <= result.max() <= 1
    np.testing.assert_allclose(result, values, atol=1e-6)


CELLS = ["", "0", "1", "2", "0.5", "1e400", "NA", "a", "t", "Total", "# c", "2024-01-01", "5%", '"']


@given(st.lists(st.lists(st.sampled_from(CELLS), max_size=4), max_size=8), st.sampled_from(",; "))
def test_any_text_gives_rewards_or_a_message_that_names_the_file(folder, rows, separator):
    (folder / "r.csv").write_text("\n".join(map(separator.join, rows)))
    try:
        values = read_rewards(folder / "r.csv", scale="max", missing=0).to_numpy()
        is_sound = values.shape[1] > 1 and 0 <= values.min() <= values.max() <= 1
    except ValueError as refusal:
        is_sound = "r.csv: " in str(refusal)
    assert is_sound
