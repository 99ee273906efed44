"""The search for a worst gap, and the fit of an exponent."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mset_gym
from mset_gym.results.exponents import fit_exponent
from mset_gym.studies.growth import Bench, Setting

compare = partial(mset_gym.compare, workers=1, progress=False)
SIZES = np.array([10.0, 40, 160, 640])


@given(st.floats(-2, 2), st.floats(1e-3, 1e3))
def test_a_power_law_gives_its_exponent_whatever_each_seeds_scale(exponent, scale):
    regrets = [scale * size**exponent * np.array([1, 2, 7]) for size in SIZES]
    assert fit_exponent(SIZES, regrets) == pytest.approx([exponent] * 3, abs=1e-9)


@pytest.mark.parametrize("n_seeds", [5, 10, 20])
def test_the_interval_covers_the_true_exponent(n_seeds):
    noise = np.random.default_rng(0).gamma(10, size=(2000, len(SIZES), n_seeds))
    fits = [fit_exponent(SIZES, SIZES[:, None] ** 0.5 * each) for each in noise]
    assert 0.935 < np.mean([fit.low < 0.5 < fit.high for fit in fits]) < 0.98


def test_an_exponents_interval_is_that_of_the_relative_change():
    # The second mean is 10 with a standard error of 1, and t is 12.7062 on two seeds.
    fit = fit_exponent([1, np.e], [np.array([10, 10]), np.array([9, 11])])
    assert fit == pytest.approx([0, -1.27062, 1.27062], abs=1e-5)


@pytest.mark.parametrize("regrets", [[], [np.ones(3)], [np.ones(3), np.zeros(3)]])
def test_no_exponent_is_made_up(regrets):
    assert np.isnan(fit_exponent(SIZES[: len(regrets)], regrets)).all()


def test_the_worst_gap_is_chosen_on_seeds_that_are_not_reported():
    calls = []

    def recording(*args, **options):
        calls.append(compare(*args, **options))
        return calls[-1]

    setting = Setting("MSet-SemiBandit-v0", "osma", "bernoulli", 8, 4, 8_000)
    point = Bench(recording, seeds=5, search_seeds=2).at_worst_gap(setting, 1.0)
    *stages, reported = (results.final for results in calls)
    search = pd.concat(stages)
    assert not set(search.seed) & set(reported.seed)
    by_gap = search.groupby("adversary.gap").pseudo_regret.agg(["count", "mean"])
    assert by_gap["count"].tolist().count(2 + 4 + 8) == 2
    assert point.gap == by_gap.sort_values(["count", "mean"]).index[-1]
    assert not search.duplicated(["adversary.gap", "seed"]).any()
    assert point.regrets.tolist() == reported.pseudo_regret.tolist()
    assert set(reported["adversary.gap"]) == {point.gap}
    assert not point.on_edge


def test_an_agent_that_does_not_learn_is_worst_on_the_edge():
    setting = Setting("MSet-FBWF-v0", "uniform", "bernoulli", 8, 4, 8_000)
    point = Bench(compare, seeds=4, search_seeds=2).at_worst_gap(setting, 0.5)
    assert (point.gap, point.on_edge) == (0.5, True)
    assert point.regrets.mean() == pytest.approx(8_000 * 0.5 * 2, rel=0.02)
