import gc
import os

import gymnasium as gym
import pytest
from hypothesis import settings

from mset_gym.game.registry import BUILT_IN, GAMES
from plain_python import interpreting

# Small models and small matrices: more threads only fight the other test workers.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# So do more processes. A test that is about workers asks for them.
os.environ.setdefault("LOKY_MAX_CPU_COUNT", "1")

# Numba keeps millions of objects alive, and each full collection visits them all.
gc.set_threshold(100_000)

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True, scope="module")
def own_ids_are_forgotten():
    yield
    for env_id in GAMES.keys() - BUILT_IN.keys():
        del GAMES[env_id], gym.registry[env_id]


@pytest.fixture
def interpreted():
    """Kernels as plain Python, so that many small games can be tried without compiling each."""
    with interpreting():
        yield
