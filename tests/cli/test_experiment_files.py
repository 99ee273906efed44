import json
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mset_gym.game.setup import ENV_OPTIONS
from mset_gym.runs.experiments.experiment import plan_experiment, read_experiment
from mset_gym.studies.catalog import PAPER_FIGURES

AGENT = '[agents.a]\nenv = "MSet-FBWF-v0"\nagent = "osma-w"\n'


def read(folder, text, **how):
    (folder / "e.toml").write_text(text, **how)
    return read_experiment(folder / "e.toml")


def test_the_papers_seeds_sequences_and_bands():
    found = {}
    for name, path in PAPER_FIGURES.items():
        plan = read_experiment(path)
        sequences = {plan.jobs[0].seeds(seed)[1:3] for seed in plan.seeds}
        found[name] = len(plan.seeds), len(sequences), plan.settings.get("confidence", 0.95)
    usual = dict.fromkeys(["fig1a", "fig2", "fig4", "fig5", "fig6"], (10, 1, 0.95))
    assert found == usual | {"fig1b": (5, 1, 0.95), "fig3": (100, 100, 0.99)}


def test_a_file_saved_on_windows_finds_the_table_beside_it(tmp_path):
    np.save(tmp_path / "t.npy", np.zeros((7, 6)))
    plan = read(
        tmp_path, f'[env]\nadversary = "t.npy"\n{AGENT}', encoding="utf-8-sig", newline="\r\n"
    )
    assert plan.jobs[0].entry.problem.horizon == 7


def test_sweep_keys_may_be_dotted_quoted_or_nested(tmp_path):
    sweep = '[sweep]\nenv.m = [1, 2]\n"agent.eta" = [0.01]\n[sweep.adversary]\ngap = [0.05]'
    names = [job.entry.name for job in read(tmp_path, AGENT + sweep).jobs]
    assert names == ["a (m=1, eta=0.01, gap=0.05)", "a (m=2, eta=0.01, gap=0.05)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "at least one"),
        ("seeds = = 3", "line 1"),
        ("Seeds = 3\n" + AGENT, "Did you mean 'seeds'"),
        ("seeds = 'ten'\n" + AGENT, "seeds must be a count"),
        ("confidence = 95\n" + AGENT, "confidence"),
        ("regret = 'dinamic'\n" + AGENT, "Did you mean 'dynamic'"),
        ("regret = 'pseudo'\n" + AGENT.replace("FBWF", "WinnerUtility-FBWF"), "not known"),
        ("[env]\nhorizont = 5\n" + AGENT, "Did you mean 'horizon'"),
        ("[env]\nseeds = 5\n" + AGENT, "Unknown env option 'seeds'"),
        (AGENT + "option = {eta = 1}", "Did you mean 'options'"),
        (AGENT + "[sweep]\nagnet.eta = [1]", "Did you mean 'agent'"),
        (AGENT + "[sweep]\nadversary.gap = [0.1, 0.5]", "gap must be"),
        ("[agents.a]\nagent = 'osma'", "needs an id"),
        ("agents = ['osma']", "must be a table"),
    ],
)
def test_a_mistake_is_refused_with_the_file_and_the_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=f"e.toml: .*{message}"):
        read(tmp_path, text)


words = st.text("abm", max_size=3) | st.sampled_from(["gap", "eta", "uniform", "static"])
values = st.recursive(
    st.booleans() | st.integers(-2, 12) | st.floats() | words | st.dates(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=2),
    max_leaves=4,
)
places = st.sampled_from(
    [
        *((key,) for key in ("title", "seeds", "regret", "regrets", "confidence", "checkpoints")),
        *((key,) for key in ("env", "agents", "sweep")),
        *((table, option) for table in ("env", "sweep") for option in ENV_OPTIONS),
        ("sweep", "adversary.gap"),
        ("sweep", "agent.eta"),
        *(("agents", "a", key) for key in ("env", "agent", "options")),
    ]
)


@settings(max_examples=600)
@given(places, values)
def test_any_value_anywhere_gives_a_plan_or_a_clear_error(place, value):
    experiment = table = {"agents": {"a": {"env": "MSet-FBWF-v0", "agent": "osma-w"}}}
    for key in place[:-1]:
        table = table.setdefault(key, {})
    table[place[-1]] = value
    with suppress(ValueError):
        plan = plan_experiment(experiment)
        assert plan.jobs
        assert json.loads(json.dumps(plan.settings))["seeds"] == plan.seeds
