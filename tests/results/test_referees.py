"""Quantiles, the chance of a win, and fitted exponents."""

import numpy as np
import pytest
from scipy.stats import binomtest, multinomial

from mset_gym import Results
from mset_gym.results.exponents import fit_exponent
from synthetic_results import entry, grid, results_of, run, with_finals

SIZES = np.array([100, 400, 1600])


def test_quantiles_are_those_of_the_runs():
    results = results_of("ab", range(9))
    by_round = results.table.groupby(["name", "round"]).regret
    curves = results.curves(quantiles=[0.025, 1])
    np.testing.assert_allclose(curves["2.5%"], by_round.quantile(0.025))
    np.testing.assert_allclose(curves["100%"], by_round.max())
    medians = results.final.groupby("name").regret.median()
    assert results.summary(quantiles=[0.5])["50%"].tolist() == medians.tolist()
    for bad, message in [(0.9, "must be a list"), ([10, 90], "from 0 to 1, got 10")]:
        with pytest.raises(ValueError, match=message):
            results.summary(quantiles=bad)


def test_the_chance_of_a_win_counts_a_tie_as_half():
    results = with_finals({"a": [1, 1, 1, 0.1 + 0.2, 900], "b": [2, 2, 2, 0.3, 2]})
    for kind in ("static", "utility"):
        ours, theirs = (
            results.paired(*two, kind=kind, chance=True).iloc[0] for two in ("ab", "ba")
        )
        assert (ours.chance, ours.tied, theirs.chance) == (0.7, 0.2, 0.3)
        assert ours.chance_low == pytest.approx(1 - theirs.chance_high)
    assert "chance" not in results.paired()


def test_the_interval_of_a_chance_is_exact_without_ties_and_covers_with_them():
    n = 8
    counts = np.array([(won, tied, n - won - tied) for won in range(9) for tied in range(9 - won)])
    finals = {"rival": [5] * n} | {str(each): np.repeat([4, 5, 6], each) for each in counts}
    pairs = with_finals(finals).paired(versus="rival", chance=True)
    for (won, tied, _), pair in zip(counts, pairs.itertuples(), strict=True):
        if not tied:
            exact = binomtest(won, n).proportion_ci()
            assert (pair.chance_low, pair.chance_high) == pytest.approx(exact)
    for chances in np.random.default_rng(0).dirichlet([0.5] * 3, 100):
        truth = chances[0] + chances[1] / 2
        covers = (pairs.chance_low <= truth) & (truth <= pairs.chance_high)
        assert multinomial.pmf(counts, n, chances)[covers].sum() >= 0.95


def test_a_seeds_luck_at_every_point_leaves_the_exponent_exact():
    entries = grid("ab", {"horizon": SIZES.tolist(), "m": [2, 3]})
    runs = [
        run(each, seed, luck * each.problem.horizon ** (each.problem.m / 4))
        for each in entries
        for seed, luck in enumerate([1, 2, 6, 100])
        if (seed, each.problem.horizon) != (3, 400)  # and so seed 3 is left out at every point
    ]
    table = Results.from_runs(entries, runs, [], {}).exponents()
    assert " ".join(table) == "label m points seeds exponent low high factor"
    for column in ("exponent", "low", "high"):
        np.testing.assert_allclose(table[column], table["m"] / 4)
    np.testing.assert_allclose(table[["points", "seeds", "factor"]], 3)


@pytest.mark.parametrize("shared", [0, 0.9])
def test_the_exponents_interval_covers(shared):
    rng = np.random.default_rng(0)
    noise = shared * rng.normal(size=(1000, 1, 10))
    noise = noise + np.sqrt(1 - shared**2) * rng.normal(size=(1000, 3, 10))
    fits = [fit_exponent(SIZES, SIZES[:, None] ** 0.5 * np.exp(0.4 * each)) for each in noise]
    assert 0.93 <= np.mean([fit.low <= 0.5 <= fit.high for fit in fits]) <= 0.985


def test_an_exponent_needs_logarithms():
    entries = [entry("a", swept={"m": m}) for m in (2, 4)]
    runs = [run(each, 0, final) for each, final in zip(entries, (-1.0, 5.0), strict=True)]
    negative = Results.from_runs(entries, runs, [], {})
    assert negative.exponents().exponent.isna().all()
    assert negative.plot_sweep(fit=True).axes[0].lines[0].get_label() == "a: no slope"
    for values in ([0, 1], ["x", "y"]):
        for call in (Results.exponents, lambda results: results.plot_sweep(fit=True)):
            with pytest.raises(ValueError, match=r"values of agent\.eta above 0"):
                call(results_of(grid("a", {"agent.eta": values})))
