"""A column is set aside for its values, never for its name alone."""

import numpy as np
import pandas as pd
import pytest

from mset_gym.reading import read_rewards

rng = np.random.default_rng(0)
COUNTS = pd.DataFrame(rng.integers(100, size=(120, 4)), columns=list("abcd"))
TABLES = {
    "counts": (COUNTS, "max"),
    "clicks": (COUNTS % 2, None),
    "chances": (COUNTS / 100, None),
    "four prices": (0.95 + COUNTS[:4] / 1000, "max"),
}


@pytest.mark.parametrize("name", ["T", "id", "year", "user_id", "Total", "mean"])
@pytest.mark.parametrize("position", "ad")
@pytest.mark.parametrize("kind", TABLES)
def test_a_name_alone_decides_nothing(read, name, position, kind):
    frame, scale = TABLES[kind]
    result = read(frame.rename(columns={position: name}).to_csv(index=False), scale=scale)
    np.testing.assert_array_equal(result, read_rewards(frame.to_numpy(), scale=scale))


@pytest.mark.parametrize(
    ("name", "column"),
    [("T", np.arange(120)), ("id", 7 * np.arange(120)), ("year", 2020 + np.arange(120) // 50)],
)
def test_a_time_or_identifier_is_set_aside(caplog, name, column):
    assert list(read_rewards(COUNTS.assign(**{name: column}), scale="max")) == list("abcd")
    assert f"not arms: {name!r}" in caplog.text


def test_a_constant_seed_is_not_taken_for_an_arm(follow):
    assert list(follow(read_rewards, (COUNTS / 100).assign(seed=0), "exclude")) == list("abcd")


@pytest.mark.parametrize(
    "column",
    [{"episode": np.arange(120) // 60}, {"index": np.random.default_rng(0).permutation(200)[:120]}],
    ids=["two episodes", "reset_index"],
)
def test_a_key_of_the_rewards_size_is_refused(follow, column):
    frame = COUNTS.assign(**column)[::6]
    assert list(follow(read_rewards, frame, "exclude", scale="max")) == list("abcd")


def test_advice_adds_to_what_was_excluded(follow):
    frame = COUNTS.assign(hour=np.arange(120) % 24, user_id=rng.integers(1000, size=120))
    assert list(follow(read_rewards, frame, "exclude", "exclude", scale="max")) == list("abcd")


def test_one_identifier_does_not_hide_another(follow):
    frame = COUNTS.assign(customer=COUNTS.a * 900 + 10_000, user_id=COUNTS.b * 10)
    assert list(follow(read_rewards, frame, "exclude", "exclude", scale="max")) == list("abcd")


def test_an_unknown_identifier_beside_chances_is_not_advised_to_scale(follow):
    frame = (COUNTS / 100).assign(Kunde=rng.integers(100, 999, 120))
    np.testing.assert_array_equal(follow(read_rewards, frame, "exclude"), COUNTS / 100)


IDENTIFIERS = {
    "customer numbers": rng.choice(range(10_000, 99_999), 120, replace=False),
    "returning customers": rng.choice(rng.integers(10_000, 99_999, 30), 120),
    "shuffled rows": rng.permutation(120),
    "shuffled rows, some left out": rng.permutation(150)[:120],
}


@pytest.mark.parametrize("kind", IDENTIFIERS)
@pytest.mark.parametrize("name", ["Kunde", "id"])
@pytest.mark.parametrize("form", ["frame", "array", "csv", "no header"])
def test_an_identifier_in_no_order_never_becomes_an_arm(read, follow, kind, name, form):
    frame = COUNTS.assign(**{name: IDENTIFIERS[kind]})
    text = frame.to_csv(index=False, header=form == "csv")
    source = {"frame": frame, "array": frame.to_numpy()}.get(form, text)
    result = follow(read if source is text else read_rewards, source, "exclude", scale="max")
    np.testing.assert_array_equal(result, COUNTS / COUNTS.max(axis=None))


def test_two_identifiers_of_one_size_are_both_refused(follow):
    frame = COUNTS.assign(Kunde=COUNTS.a * 900 + 10_000, Beleg=COUNTS.b * 900 + 10_000)
    assert list(follow(read_rewards, frame, "exclude", "exclude", scale="max")) == list("abcd")


def test_a_short_identifier_is_told_by_its_blank_total(read, follow):
    text = "Kunde,a,b,c\n2,40,7,13\n3,9,55,21\n1,18,30,62\n,67,92,96\n"
    assert follow(read, text, "exclude", scale="max").shape == (3, 3)


@pytest.mark.parametrize(
    "frame",
    [COUNTS.assign(a=COUNTS.a * 8), COUNTS * [1, 7, 49, 343], COUNTS.rank(method="first")],
    ids=["one popular arm", "graded arms", "ranks"],
)
def test_arms_of_unequal_size_are_not_identifiers(frame):
    assert read_rewards(frame, scale="max").shape == frame.shape


@pytest.mark.parametrize("options", [{}, {"exclude": ["a"]}, {"columns": ["b", "customer"]}])
def test_scaling_always_shows_the_arms_and_the_divisor(caplog, options):
    frame = COUNTS.assign(customer=COUNTS.a + 2 * COUNTS.b)
    result = read_rewards(frame, scale="max", **options)
    assert f"{frame['customer'].max()}" in caplog.text
    assert ", ".join(map(repr, result)) in caplog.text


def test_scaling_an_array_shows_the_range(caplog):
    read_rewards([[2, 3], [5, 1]], scale=[1, 5])
    assert "(value - 1) / 4" in caplog.text
    assert "'0', '1'" in caplog.text


def test_a_missing_code_without_a_header(read, follow):
    text = "3,1.5,-2,7\n2,99,4,-3\n3,0,6,2.5\n2,-8,99.0,3\n"
    options = {"scale": [-10, 10], "exclude": ["0"], "missing": "drop"}
    with pytest.raises(ValueError, match="row 2, column '1'"):
        read(text, **options)
    expected = (np.array([[1.5, -2, 7], [0, 6, 2.5]]) + 10) / 20
    np.testing.assert_array_equal(follow(read, text, "na_values", **options), expected)


@pytest.mark.parametrize("dtype", ["float32", "float64", "str", "object"])
@pytest.mark.parametrize("wrap", [np.asarray, pd.DataFrame])
@pytest.mark.parametrize("code", [-99.99, "-99.99"])
def test_a_missing_code_in_memory(dtype, wrap, code):
    source = wrap(np.array([[0.5, -99.99], [1, 0.25]]).astype(dtype))
    assert read_rewards(source, na_values=code, missing=0).to_numpy().tolist() == [
        [0.5, 0],
        [1, 0.25],
    ]


def test_a_mask_counts_beside_a_missing_code():
    values = np.ma.array([[0.5, 0.75], [99.9, 0.25]], np.float16, mask=[[0, 1], [0, 0]])
    result = read_rewards(values, na_values=99.9, missing=0)
    assert result.to_numpy().tolist() == [[0.5, 0], [0, 0.25]]


def test_a_row_of_missing_words_is_no_second_table(read):
    assert len(read("a,b\n1,0\n1,1\n?,n.a.\n0,0\n", na_values=["?", "n.a."], missing="drop")) == 3


def test_an_arrays_arm_may_step_up_under_scale():
    assert read_rewards(COUNTS.assign(a=[20] * 60 + [80] * 60).to_numpy(), scale=100).shape[1] == 4


def test_a_word_for_missing(read, follow):
    result = follow(read, "a,b\n1,?\n0,1\n1,0\n", "na_values", "missing")
    assert result.to_numpy().tolist() == [[0, 1], [1, 0]]


def test_values_are_capped_only_when_asked():
    values = [[1, 1000], [4, 2], [np.nan, 5]]
    assert read_rewards(values, scale="max", missing=0).iloc[0, 0] == 0.001
    for scale in "max", 5:
        result = read_rewards(values, scale=scale, cap=5, missing=0)
        assert result.to_numpy().tolist() == [[0.2, 1], [0.8, 0.4], [0, 1]]


def test_an_arm_that_rises_by_chance_is_not_dropped_for_its_name(read, follow):
    text = "R,S,T\n9,4,2\n1,7,3\n6,0,5\n"
    assert list(follow(read, text, "exclude", scale=10)) == ["R", "S"]
    assert list(read(text, scale=10, columns=["R", "S", "T"])) == ["R", "S", "T"]
