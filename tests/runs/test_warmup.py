"""Compiling ahead in other processes changes no number, and starts none if nothing is cold."""

import multiprocessing

import pytest

import mset_gym
from mset_gym.compiled.jit import NotCompiled, entry, refusing_to_compile
from mset_gym.runs import warmup
from playing import FBWF

ENTRIES = {name: (FBWF, name) for name in ("osma-w", "exp2", "uniform")}


def test_only_what_is_in_no_cache_is_refused(tmp_path):
    def salted():
        return salt

    salt = hash(tmp_path) % 2**40
    with pytest.raises(NotCompiled), refusing_to_compile():
        entry(salted)
    assert entry(salted)() == salt
    with refusing_to_compile():
        assert entry(salted)() == salt


def test_a_process_helps_only_where_kernels_are_cold_and_is_gone_afterwards(monkeypatch):
    pools, new_pool = [], warmup.ProcessPoolExecutor
    monkeypatch.setattr(
        warmup, "ProcessPoolExecutor", lambda n, **_: pools.append(n) or new_pool(n)
    )
    expected, warm = (mset_gym.compare(ENTRIES, horizon=500, workers=n).table for n in (1, 4))
    assert not pools
    children = set(multiprocessing.active_children())
    monkeypatch.setattr(warmup, "_is_compiled", lambda task, job: False)
    cold = mset_gym.compare(ENTRIES, horizon=500, workers=4).table
    assert pools == [1]
    assert set(multiprocessing.active_children()) <= children
    assert expected.equals(warm)
    assert expected.equals(cold)


def test_by_default_every_core_is_used(monkeypatch):
    asked = []
    monkeypatch.setattr("joblib.cpu_count", lambda: 7)
    monkeypatch.setattr(
        "mset_gym.runs.workers.compile_ahead", lambda *given: asked.append(given[2])
    )
    mset_gym.compare(ENTRIES, horizon=50)
    assert asked == [7]
