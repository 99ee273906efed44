import copy
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

from mset_gym import DiscreteSets, MSet, MSetVectorEnv, TopM
from playing import CASCADE, FBWF, IDS, MNL, Waves

pytestmark = pytest.mark.filterwarnings("ignore:The action has")


def native_and_sync(env_id, mode, wrappers=(), **options):
    native = gym.make_vec(env_id, 3, autoreset_mode=mode, **options)
    sync = gym.make_vec(env_id, 3, "sync", {"autoreset_mode": mode}, wrappers, **options)
    assert isinstance(native, MSetVectorEnv)
    for wrapper in wrappers:
        native = wrapper(native)
    assert native.action_space == sync.action_space
    return native, sync


def assert_step_for_step(native, sync, steps):
    """With sloppy actions, and with partial resets that put the sub-envs out of step."""

    def both(method, *args, **kwargs):
        ours, theirs = (
            getattr(env, method)(*args, **copy.deepcopy(kwargs)) for env in (native, sync)
        )
        assert data_equivalence(ours, theirs, exact=True)
        return ours

    rng, inner = np.random.default_rng(0), native.unwrapped
    high = np.max(getattr(native.action_space, "nvec", 2))  # as scores, 0 and 1 often tie
    both("reset", seed=11)
    for step in range(steps):
        actions = rng.integers(0, high, native.action_space.shape)
        _, _, terminated, truncated, _ = both("step", actions)
        ended = terminated | truncated
        if step % 5 == 0:
            assert inner.regret("dynamic").tolist() == list(sync.call("regret", "dynamic"))
        if ended.any() and native.autoreset_mode is AutoresetMode.DISABLED:
            both("reset", options={"reset_mask": ended})
        if step == 12:
            both(
                "reset",
                seed=[None, 5, None],
                options={"reset_mask": np.array([False, True, False])},
            )
    for n in np.flatnonzero(~truncated):  # a single env learns of a time limit only at its reset
        assert inner.last_episode[n].regret() == sync.get_attr("last_episode")[n].regret()


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("env_id", IDS)
def test_equals_the_sync_vector_env(env_id, mode):
    assert_step_for_step(*native_and_sync(env_id, mode, horizon=8, report_regret=True), 40)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"adversary": "blocks", "horizon": 30},
        {"adversary": "corrupted", "horizon": 1, "instance_seed": None},
        {"adversary": "blocks", "horizon": 30, "instance_seed": None, "reward_seed": 3},
        {"adversary": Waves(), "horizon": 30, "n_arms": 2_000},
        {
            "adversary": np.random.default_rng(0).random((30, 2_000)),
            "adversary_kwargs": {"blocks": [9]},
        },
    ],
)
def test_equals_it_on_every_kind_of_adversary(options, mode):
    assert_step_for_step(*native_and_sync(FBWF, mode, **options), 80)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("limit", [-1, 1, 7, 10, 30, 31])
def test_equals_it_under_a_time_limit(limit, mode):
    options = {"adversary": Waves(), "horizon": 30, "max_episode_steps": limit}
    assert_step_for_step(*native_and_sync(FBWF, mode, **options), 80)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("wrapper", [TopM, DiscreteSets])
@pytest.mark.parametrize("env_id", [FBWF, MNL, CASCADE])
def test_equals_it_behind_a_wrapper(env_id, wrapper, mode):
    envs = native_and_sync(env_id, mode, [wrapper], horizon=8, max_episode_steps=6)
    assert_step_for_step(*envs, 40)


def test_a_wrapper_around_a_sync_vector_env_equals_one_around_each_env():
    around = TopM(gym.make_vec(FBWF, 2, "sync", horizon=3))
    within = gym.make_vec(FBWF, 2, "sync", wrappers=[TopM], horizon=3)
    np.testing.assert_equal(around.reset(seed=4), within.reset(seed=4))
    for _ in range(9):
        np.testing.assert_equal(around.step(np.zeros((2, 10))), within.step(np.zeros((2, 10))))


@pytest.mark.parametrize(
    ("wrapper", "actions", "cause"),
    [
        (TopM, np.zeros(10), r"shape \(2, 10\)"),
        (TopM, [[0] * 10, [np.nan] * 10], "NaN"),
        *(
            (DiscreteSets, numbers, "0 to 209 for each of 2 envs")
            for numbers in (3, [0, 210], [-1, 0], [0.0, 1.0], np.array([0, 2**63], np.uint64))
        ),
    ],
)
def test_a_wrapper_refuses_a_bad_batch(wrapper, actions, cause):
    envs = wrapper(gym.make_vec(FBWF, 2))
    envs.reset(seed=0)
    with pytest.raises(ValueError, match=cause):
        envs.step(actions)


def test_a_truncated_episode_reports_its_regret():
    envs = gym.make_vec(FBWF, 2, max_episode_steps=2, report_regret=True)
    envs.reset(seed=0)
    first, second = (envs.step(envs.action_space.sample())[-1] for _ in range(2))
    assert first == {}
    assert second["regret"].tolist() == envs.regret().tolist()


@pytest.mark.parametrize("limit", [0, -2, 1.5, "9"])
def test_a_bad_time_limit_is_refused(limit):
    with pytest.raises(ValueError, match="max_episode_steps must be a whole number"):
        gym.make_vec(FBWF, 2, max_episode_steps=limit)


def test_its_action_space_is_a_box_that_keeps_to_sets():
    space = gym.make_vec(FBWF, 3).action_space
    assert isinstance(space, gym.spaces.Box)
    assert (space.n_arms, space.m) == (10, 4)
    assert np.ones((3, 10), np.int8) not in space
    space.seed(5)
    assert (pickle.loads(pickle.dumps(space)).sample() == MSet(10, 4, 5, batch=(3,)).sample()).all()


def test_equals_the_async_vector_env_under_spawn_and_shared_memory():
    options = {"context": "spawn", "shared_memory": True}
    envs = [gym.make_vec(FBWF, 2, horizon=3), gym.make_vec(FBWF, 2, "async", options, horizon=3)]
    assert envs[0].action_space == envs[1].action_space == MSet(10, 4, batch=(2,))
    np.testing.assert_equal(*(env.reset(seed=0) for env in envs))
    for _ in range(8):
        actions = envs[0].action_space.sample()
        np.testing.assert_equal(*(env.step(actions) for env in envs))
    envs[1].close()


def test_one_bad_action_stops_every_sub_env():
    env = gym.make_vec(FBWF, 3, invalid_action="raise")
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.reset(seed=0)
    actions = env.action_space.sample()
    actions[2] = 1
    with pytest.raises(ValueError, match="has 10 ones"):
        env.step(actions)
    assert [env.score(n).rounds for n in range(3)] == [0, 0, 0]


@pytest.mark.parametrize("end", ["horizon", "max_episode_steps"])
def test_without_autoreset_a_step_past_the_end_raises(end):
    env = gym.make_vec(FBWF, 2, autoreset_mode="Disabled", **{end: 1})
    env.reset(seed=0)
    env.step(env.action_space.sample())
    with pytest.raises(gym.error.ResetNeeded, match="has ended"):
        env.step(env.action_space.sample())


def test_pickles_mid_episode():
    env = gym.make_vec(FBWF, 2, adversary="blocks", horizon=15, instance_seed=None)
    env.reset(seed=0)
    actions = env.action_space.sample()
    env.step(actions)
    twin = pickle.loads(pickle.dumps(env))
    for _ in range(20):
        np.testing.assert_equal(env.step(actions), twin.step(actions))


@pytest.mark.parametrize(
    ("count", "options"), [(10**7, {}), (10**4, {"n_arms": 10**5}), (10**5, {"adversary": Waves()})]
)
def test_too_large_a_batch_is_refused(count, options):
    with pytest.raises(ValueError, match="past the limit"):
        gym.make_vec(FBWF, count, **options)
