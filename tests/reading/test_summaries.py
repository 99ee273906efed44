"""Totals and means are found by arithmetic, and nothing else is taken for one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from mset_gym.reading import read_rewards

ARMS = list("abcd")
seeds = st.integers(0, 2**32)


def counts(seed=0, rounds=60):
    values = np.random.default_rng(seed).integers(100, size=(rounds, 4))
    return pd.DataFrame(values, [f"day {t}" for t in range(rounds)], ARMS)


def with_rows(frame, **rows):
    return pd.concat([frame, pd.DataFrame(rows).T])


def assert_scaled(result, frame):
    assert list(result.columns) == list(frame.columns)
    np.testing.assert_array_equal(result, frame / frame.to_numpy().max())


@pytest.fixture(params=["index", "first column", "last column", "csv", "parquet", "xlsx"])
def as_source(request, tmp_path):
    def as_source(frame):
        kind, path = request.param, tmp_path / f"r.{request.param}"
        if kind in ("csv", "parquet", "xlsx"):
            getattr(frame, f"to_{kind.replace('xlsx', 'excel')}")(path)
            return path
        labelled = frame.reset_index(names="when")
        by_kind = {"index": frame, "last column": labelled[[*frame, "when"]]}
        return by_kind.get(kind, labelled)

    return as_source


@pytest.mark.parametrize("label", ["Total", "All", "Gesamt", "合計", "Total clicks", ""])
@pytest.mark.parametrize("options", [{}, {"columns": ARMS}])
def test_a_total_is_set_aside_under_any_label(as_source, caplog, label, options):
    frame = counts()
    source = as_source(with_rows(frame, **{label: frame.sum()}))
    assert_scaled(read_rewards(source, scale="max", **options), frame)
    assert "not rounds" in caplog.text


@given(seeds, st.sampled_from(["sum", "mean"]), st.booleans(), st.booleans(), st.integers(1, 4))
def test_a_rounded_summary_at_any_edge_of_an_array(seed, statistic, is_first, is_row, places):
    values = np.random.default_rng(seed).random((40, 30)) * 10
    axis = 0 if is_row else 1
    parts = [values, getattr(values, statistic)(axis, keepdims=True)]
    table = np.concatenate(parts[:: -1 if is_first else 1], axis).round(places)
    np.testing.assert_array_equal(read_rewards(table, scale=10), values.round(places) / 10)


def test_a_footer_of_several_rows_in_another_language():
    frame = counts().set_axis(["Mo", "Di"] * 30)
    footer = {"Größte": frame.max(), "Summe": frame.sum(), "Mittel": frame.mean().round(1)}
    assert_scaled(read_rewards(with_rows(frame, **footer), scale="max"), frame)


@pytest.mark.parametrize(("part", "whole"), [("Subtotal", "Total"), ("Zwischensumme", "Summe")])
@pytest.mark.parametrize("rounds", [14, 21])
def test_subtotals_and_their_total(read, part, whole, rounds):
    frame = counts(rounds=rounds)
    weeks = [with_rows(w := frame[t : t + 7], **{part: w.sum()}) for t in range(0, rounds, 7)]
    assert_scaled(read(pd.concat(weeks).to_csv(), scale="max"), frame)
    report = with_rows(pd.concat(weeks), **{whole: frame.sum()})
    assert_scaled(read(report.to_csv(), scale="max"), frame)


def test_labelled_statistics_are_set_aside_wherever_they_stand(read, caplog):
    rows = "Total,3,3", "Mon,1,0", "Week 1 Total,1,0", "Tue,2,3", "Mean,1.5,1.5", "Std dev,1,2"
    result = read("\n".join(["day,a,b", *rows]), scale=4)
    assert result.to_numpy().tolist() == [[0.25, 0], [0.5, 0.75]]
    assert "rows 2, 4, 6, 7" in caplog.text


@pytest.mark.parametrize("statistic", ["sum", "mean"])
@pytest.mark.parametrize("name", ["All", "Alle"])
def test_the_margins_of_a_pivot_table(as_source, statistic, name):
    frame = counts().sort_index()
    events = frame.melt(ignore_index=False).reset_index()
    table = events.pivot_table("value", "index", "variable", statistic, None, True, True, name)
    assert_scaled(read_rewards(as_source(table.rename_axis(None)), scale="max"), frame)


def test_weighted_margins_are_refused_until_both_are_left_out(follow):
    frame = counts()
    table = frame.assign(All=frame @ [0.1, 0.2, 0.3, 0.4])
    table = with_rows(table, All=table[:9].mean())
    assert_scaled(follow(read_rewards, table, "skip_rows", "exclude", scale="max"), frame)


@pytest.mark.parametrize("options", [{"exclude": ["All"]}, {}])
def test_short_margins_beside_an_identifier(read, options):
    text = "user_id,x,y,z,All\n2,1,1,0,2\n6,0,0,1,1\n7,1,0,1,2\n9,1,0,0,1\nAll,3,1,2,6\n"
    result = read(text, scale="max", **options)
    assert result.to_numpy().tolist() == [[1, 1, 0], [0, 0, 1], [1, 0, 1], [1, 0, 0]]


def test_a_total_column_is_found_in_the_middle_and_despite_exclude(follow):
    frame = counts()
    table = frame.assign(Summe=frame.sum(axis=1))[["a", "b", "Summe", "c", "d"]]
    assert_scaled(read_rewards(table, scale="max"), frame)
    result = follow(read_rewards, table, "exclude", scale="max", exclude="b")
    assert_scaled(result, frame.drop(columns="b"))
    assert_scaled(
        read_rewards(table.rename(columns={"Summe": "Sum"}), scale="max", exclude="b"),
        frame.drop(columns="b"),
    )
    assert read_rewards(table, scale="max", columns=list(table)).shape == (60, 5)


@pytest.mark.parametrize("options", [{}, {"scale": "max"}])
def test_unlabelled_totals_of_clicks_never_become_the_divisor(read, follow, options):
    clicks = pd.DataFrame(np.random.default_rng(0).integers(2, size=(400, 3)), columns=list("xyz"))
    long = with_rows(clicks, total=clicks.sum()).to_csv(index=False)
    np.testing.assert_array_equal(read(long, **options), clicks)
    short = "x,y\n1,0\n1,1\n0,0\n2,1\n"
    with pytest.raises(ValueError, match="row 5 may be a total"):
        read(short, **options)
    assert follow(read, short, "skip_rows", **options).shape == (3, 2)


@pytest.mark.parametrize("label", ["Total", "average", "Median"])
def test_a_lone_label_that_does_not_add_up_is_refused(as_source, follow, label):
    frame = counts()
    table = with_rows(frame, **{label: frame.iloc[0] // 2})
    source = as_source(table)
    assert_scaled(follow(read_rewards, source, "skip_rows", scale="max"), frame)
    assert_scaled(follow(read_rewards, source, "keep_rows", scale="max"), table)


def test_a_total_with_one_wrong_cell_is_refused(follow):
    frame = counts()
    table = np.vstack([frame, frame.sum() + np.array([0, 0, 500, 0])])
    result = follow(read_rewards, table, "skip_rows", scale=100)
    np.testing.assert_array_equal(result, frame / 100)


def test_a_repeated_index_never_makes_advice_drop_two_rows(follow):
    frame = counts().reset_index(drop=True)
    table = pd.concat([frame.assign(day="Mo"), frame[:1].assign(day="Total")])
    assert_scaled(follow(read_rewards, table, "skip_rows", scale="max"), frame)


def test_a_label_counts_in_an_index_that_repeats():
    frame = counts().set_axis(["Mo", "Tu"] * 30)
    assert_scaled(read_rewards(with_rows(frame, Maximum=frame.max()), scale="max"), frame)


@given(seeds)
def test_a_deviation_that_is_near_the_mean_takes_no_round_with_it(seed):
    clicks = counts(seed, rounds=200) % 2
    np.testing.assert_array_equal(
        read_rewards(with_rows(clicks, Std=clicks.std().round(2))), clicks
    )


def test_a_labelled_total_of_0s_and_1s_is_not_proved(read, follow):
    assert len(follow(read, "day,x,y\nMo,1,0\nTu,0,0\nWe,0,1\nTotal,1,1\n", "skip_rows")) == 3


@given(seeds, st.sampled_from(["std", "var", "median", "min", "max"]), st.booleans())
def test_any_other_unlabelled_statistic_is_refused(seed, statistic, is_row):
    values = np.random.default_rng(seed).random((30, 8))
    axis, option = (0, "skip_rows") if is_row else (1, "exclude")
    table = np.concatenate([values, getattr(np, statistic)(values, axis, keepdims=True)], axis)
    with pytest.raises(ValueError, match=rf"{option}=\[(30|'8')\]"):
        read_rewards(table)
    np.testing.assert_array_equal(read_rewards(table, **{option: 30 if is_row else 8}), values)


def test_a_total_and_a_mean_below_three_rounds():
    frame = counts(rounds=3)
    table = np.vstack([frame, frame.sum(), frame.mean().round(2)])
    np.testing.assert_array_equal(read_rewards(table, scale=100), frame / 100)


def test_the_mean_of_two_arms_that_sometimes_agree():
    values = np.random.default_rng(0).random((200, 2)).round(2)
    table = np.column_stack([values, values.mean(axis=1).round(2)])
    np.testing.assert_array_equal(read_rewards(table), values)


def test_a_median_for_each_week_is_no_category(read):
    frame = counts(rounds=14)
    weeks = [with_rows(w := frame[t : t + 7], Median=w.median()) for t in (0, 7)]
    assert_scaled(read(pd.concat(weeks).to_csv(), scale="max"), frame)


def test_a_kept_row_does_not_hide_the_total():
    table = counts().rename({"day 7": "average"})
    result = read_rewards(with_rows(table, Summe=table.sum()), scale="max", keep_rows="average")
    assert_scaled(result, table)


def test_an_ordinary_first_round_of_arms_that_move_together_is_kept():
    rng = np.random.default_rng(0)
    values = (0.5 + 0.2 * rng.random((200, 1)) + 0.01 * rng.random((200, 7))).round(2)
    values[0] = values[1:].mean(axis=0).round(2)
    np.testing.assert_array_equal(read_rewards(values), values)


@given(seeds, st.integers(8, 30), st.sampled_from([0, 0.01]))
def test_rounded_arms_that_move_together_lose_no_round(seed, rounds, noise):
    rng = np.random.default_rng(seed)
    level = 0.2 + 0.7 * rng.random(rounds)
    level[-1] = level[:-1].mean()
    values = (np.outer(level, np.linspace(0.7, 1, 8)) + noise * rng.random((rounds, 8))).round(2)
    np.testing.assert_array_equal(read_rewards(values), values)


@given(seeds, st.sampled_from([0, 2]), st.floats(0.05, 1), st.integers(3, 8))
def test_a_middling_arm_among_prices_that_move_together_is_never_dropped(seed, places, noise, arms):
    rng = np.random.default_rng(seed)
    offsets = rng.uniform(-5, 5, arms)
    offsets[-1] = offsets[:-1].mean()
    cents = 170 + rng.normal(size=(60, 1)).cumsum(0) + offsets + rng.normal(0, noise, (60, arms))
    values = cents.round() / 10**places
    try:
        outcome = read_rewards(values, scale="max").shape
    except ValueError as refusal:
        outcome = values.shape if "may be a total" in str(refusal) else refusal
    assert outcome == values.shape


def test_a_steady_arm_near_the_sum_of_two_others_is_not_dropped():
    level = 1 + 0.02 * np.random.default_rng(0).normal(size=(12, 1))
    with pytest.raises(ValueError, match="column '1' may be a total"):
        read_rewards((level * [71, 136, 66]).round(), scale="max")


def test_rates_that_crowd_their_means_are_seldom_refused():
    refused = 0
    for seed in range(60):
        rng = np.random.default_rng(seed)
        try:
            read_rewards(rng.normal(rng.uniform(0.02, 0.04, 10), 0.005, (90, 10)).clip(0).round(2))
        except ValueError:
            refused += 1
    assert refused <= 1


def test_an_excluded_difference_makes_no_arm_a_total():
    frame = counts().assign(b=lambda f: f.a + f.c)[["a", "b", "c"]]
    with pytest.raises(ValueError, match="column 'b' may be a total"):
        read_rewards(frame, scale="max", exclude="c")
    assert_scaled(read_rewards(frame, scale="max", columns=["a", "b"]), frame[["a", "b"]])


def test_a_proved_total_does_not_vouch_for_a_round_at_the_other_end(follow):
    values = np.random.default_rng(0).integers(300, size=(60, 2))
    values[0] = values[1:].mean(axis=0).round()
    table = np.vstack([values, values.sum(axis=0)])
    np.testing.assert_array_equal(follow(read_rewards, table, "keep_rows", scale=300), values / 300)


def test_arms_in_fixed_proportion_are_not_proved_to_hold_a_total():
    values = np.outer(np.random.default_rng(0).random(50), [0.1, 0.2, 0.3])
    with pytest.raises(ValueError, match="column '2' may be a total"):
        read_rewards(values)
    np.testing.assert_array_equal(read_rewards(values, columns=[0, 1, 2]), values)


@pytest.mark.parametrize("label", ["Standard", "average", "Total"])
@pytest.mark.parametrize("options", [{}, {"columns": ["x", "y"]}])
def test_a_category_is_not_a_summary(read, label, options):
    text = f"plan,x,y\nlow,1,0\n{label},1,0\nhigh,0,1\n{label},0,1\nlow,1,1\n{label},0,0\n"
    assert len(read(text, **options)) == 6


@given(
    arrays(np.int64, st.tuples(st.integers(1, 9), st.integers(2, 9)), elements=st.integers(0, 1))
)
def test_clicks_never_match_by_chance(values):
    np.testing.assert_array_equal(read_rewards(values), values)


@given(seeds, st.integers(3, 40), st.integers(2, 12), st.sampled_from([2, 5, 100]))
def test_random_counts_never_lose_a_round_or_an_arm(seed, rounds, arms, top):
    values = np.random.default_rng(seed).integers(top + 1, size=(rounds, arms))
    try:
        outcome = read_rewards(values, scale=top).shape
    except ValueError as refusal:
        outcome = values.shape if "may be a total" in str(refusal) else refusal
    assert outcome == values.shape


WAVE = np.random.default_rng(0).random(200)
BUILT = {
    "constant arms": np.tile([0.1, 0.2, 0.3], (200, 1)),
    "equal arms": np.column_stack([WAVE] * 4),
    "a safe arm": np.column_stack([WAVE, 1 - WAVE, np.full(200, 0.5)]),
    "a twin and an idle arm": np.column_stack([WAVE, 0 * WAVE, WAVE]),
    "graded arms": np.outer(WAVE, np.linspace(0.2, 1, 5)),
    "a season that starts at its mean": np.outer(0.6 + 0.4 * np.sin(range(44)), [0.1, 0.3, 0.7]),
    "a season on fixed leads": 0.25 * np.sin(np.arange(400)[:, None] * np.pi / 50)
    + [0.3, 0.4, 0.7],
    "a middle arm": WAVE[:, None] / 2 + [0.1, 0.3, 0.2],
    "a late start": np.outer(np.arange(1000) >= 500, WAVE[:4]),
    "halving arms": np.outer(WAVE, [1, 0.5, 0.25]),
    "a ramp": np.outer(np.linspace(0, 1, 50), WAVE[:6]),
    "rare clicks": np.random.default_rng(0).random((500, 300)) < 0.002,
}


@pytest.mark.parametrize("form", BUILT)
def test_a_table_built_by_formula_is_kept_whole(form):
    np.testing.assert_array_equal(read_rewards(BUILT[form]), BUILT[form])


@pytest.mark.parametrize("statistic", [np.sum, np.mean])
def test_a_summary_below_ten_million_rounds(statistic):
    table = np.random.default_rng(0).random((10_000_002, 2), np.float32)
    table[-1] = statistic(table[:-1], 0, float)
    np.testing.assert_array_equal(read_rewards(table), table[:-1])


@pytest.mark.parametrize("dtype", ["uint8", "int16", "float16", "float32"])
def test_a_total_in_an_array_of_small_numbers(dtype):
    values = np.random.default_rng(0).integers(6, size=(30, 8))
    table = np.vstack([values, values.sum(axis=0)]).astype(dtype)
    np.testing.assert_array_equal(read_rewards(table, scale=8), values / 8)


@pytest.mark.parametrize("unit", [1e-5, 1e-15, 1e-150])
def test_tiny_values_are_judged_as_others_are(unit):
    table = np.random.default_rng(0).random((400, 9)) * unit
    assert read_rewards(table).shape == (400, 9)
    assert read_rewards(np.vstack([table, table.sum(0)])).shape == (400, 9)
