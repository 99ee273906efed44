"""Reports with subtotals and footers, as spreadsheets and pandas lay them out."""

import numpy as np
import pandas as pd
import pytest

from mset_gym.reading import read_rewards


def daily(start="2024-01-01", days=91):
    values = np.random.default_rng(0).poisson([20, 35, 12, 28], (days, 4))
    return pd.DataFrame(values, pd.date_range(start, periods=days).astype(str), list("abcd"))


def by_month(frame, label, statistic="sum", is_above=False):
    parts = []
    for month, days in frame.groupby(pd.to_datetime(frame.index).month_name(), sort=False):
        summary = days.agg(statistic).round(2).to_frame(label.format(month)).T
        parts += [summary, days] if is_above else [days, summary]
    return pd.concat(parts)


def assert_scaled(result, frame):
    np.testing.assert_array_equal(result, frame / frame.max(axis=None))


@pytest.mark.parametrize("is_above", [False, True])
@pytest.mark.parametrize("grand_total", [None, "top", "bottom"])
@pytest.mark.parametrize("has_labels", [False, True])
def test_subtotals_on_either_side_of_their_rounds(is_above, grand_total, has_labels):
    frame = daily()
    parts = [by_month(frame, "{}", is_above=is_above), frame.sum().to_frame("Gesamt").T]
    report = pd.concat({None: parts[:1], "top": parts[::-1], "bottom": parts}[grand_total])
    assert_scaled(read_rewards(report if has_labels else report.to_numpy(), scale="max"), frame)


@pytest.mark.parametrize("label", ["{} Average", "Monthly average", "Mittel {}", "{}"])
def test_a_mean_for_each_month(read, label):
    assert_scaled(read(by_month(daily(), label, "mean").to_csv(), scale="max"), daily())


@pytest.mark.parametrize("label", ["Summe {}", "Month 3"])
@pytest.mark.parametrize("start", ["2024-03-31", "2024-03-02"])
def test_the_subtotal_of_one_day_is_refused(read, follow, start, label):
    frame = daily(start, 61)
    report = by_month(frame, label).to_csv()
    assert_scaled(follow(read, report, "skip_rows", scale="max"), frame)


@pytest.mark.parametrize("index", ["dates", "numbers", "days"])
@pytest.mark.parametrize("as_file", [False, True])
def test_one_piece_of_advice_removes_a_description(read, follow, index, as_file):
    frame = daily(days=30)
    labels = {"numbers": range(30), "days": [f"day {t}" for t in range(30)]}
    report = pd.concat([frame.set_axis(labels.get(index, frame.index)), frame.describe()])
    reader, source = (read, report.to_csv()) if as_file else (read_rewards, report)
    assert_scaled(follow(reader, source, "skip_rows", scale="max"), frame)


def test_a_word_among_dates_is_no_round_until_it_is_kept(read, follow):
    report = pd.concat([daily(), pd.DataFrame([[20, 40, 10, 25]], ["Target"], list("abcd"))])
    assert_scaled(follow(read, report.to_csv(), "skip_rows", scale="max"), daily())
    assert_scaled(follow(read, report.to_csv(), "keep_rows", scale="max"), report)


@pytest.mark.parametrize(
    "labels",
    [
        ["2024-01-01", "2024-01-01 01:00:00", "2024-01-01T02:00Z"] * 10,
        [f"{day} Jan 2024" for day in range(1, 31)],
        [*(f"{age}-{age + 1}" for age in range(0, 58, 2)), "58+"],
        ["10-19", "20-29", "unknown"] * 10,
        [*(f"{n} High Street" for n in range(29)), "Town Hall"],
        [*(f"user_{n}" for n in range(29)), "guest"],
    ],
    ids=["times", "dates", "ages", "a category", "addresses", "users"],
)
def test_labels_that_only_vary_raise_no_doubt(labels):
    assert_scaled(read_rewards(daily(days=30).set_axis(labels), scale="max"), daily(days=30))


def test_both_margins_of_means_with_gaps(follow):
    frame = daily(days=30).mask(np.random.default_rng(0).random((30, 4)) < 0.1)
    report = frame.assign(Mittel=frame.mean(axis=1))
    report.loc["Mittel"] = [*frame.mean(), frame.mean(axis=None)]
    result = follow(read_rewards, report.round(2), "skip_rows", scale="max", missing=0)
    assert_scaled(result, frame.fillna(0))


def test_the_mean_of_clicks_beside_one_large_arm():
    rng = np.random.default_rng(0)
    values = np.column_stack([rng.integers(2, size=(40, 4)), rng.integers(10, size=40)])
    table = np.vstack([values, values.mean(axis=0).round(3)])
    np.testing.assert_array_equal(read_rewards(table, scale=10), values / 10)


def test_a_header_of_two_levels_in_merged_cells(tmp_path):
    frame = daily().set_axis(pd.MultiIndex.from_product([["hot", "cold"], ["a", "b"]]), axis=1)
    frame.to_excel(tmp_path / "r.xlsx")
    result = read_rewards(tmp_path / "r.xlsx", scale="max")
    assert list(result) == ["hot a", "hot b", "cold a", "cold b"]
    assert_scaled(result, frame)
