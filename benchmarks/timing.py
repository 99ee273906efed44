"""CPU time for one unit of work through each interface that users call."""

import os
import resource
import subprocess
import sys
import time

import gymnasium as gym
import numpy as np

import mset_gym

FBWF = "MSet-FBWF-v0"
REPEATS = 5


def best_of(work, repeats=REPEATS):
    """The least CPU time of `work()` over some calls, after one that warms it up."""
    times = []
    for _ in range(repeats + 1):
        began = time.process_time()
        work()
        times.append(time.process_time() - began)
    return min(times[1:])


def per_unit(work, seconds=0.1, most=50_000, repeats=3):
    """The time for each unit of `work(count)`, at a count that takes about `seconds`."""
    count = 1
    while count < most and (took := best_of(lambda n=count: work(n), 1)) < seconds / 2:
        count = min(most, int(count * min(30, seconds / max(took, 1e-6))))
    return took if count == 1 else best_of(lambda: work(count), repeats) / count


def step(env_id, wrapper=None, **options):
    """One `step` through `gym.make`, resets included."""
    env = gym.make(env_id, **options)
    env = wrapper(env) if wrapper else env
    env.reset(seed=0)
    actions = _actions(env.action_space)

    def work(count):
        for n in range(count):
            _, _, terminated, truncated, _ = env.step(actions[n % len(actions)])
            if terminated or truncated:
                env.reset()

    return per_unit(work, repeats=REPEATS)


def vector_step(env_id, num_envs=1024, **options):
    """One sub-env's share of a `step` through `gym.make_vec`."""
    env = gym.make_vec(env_id, num_envs, **options)
    env.reset(seed=0)
    actions = _actions(env.action_space)

    def work(count):
        for n in range(count):
            env.step(actions[n % len(actions)])

    return per_unit(work, repeats=REPEATS) / num_envs


def stepped_round(env_id, factory, **options):
    """One round of `act`, `step` and `update`, from the start of an episode."""
    env = gym.make(env_id, **options)

    def work(count):
        agent = factory(env.unwrapped.problem, seed=0)
        observation, _ = env.reset(seed=0)
        for _ in range(count):
            observation, reward, _, _, _ = env.step(agent.act(observation))
            agent.update(observation, reward)

    return per_unit(work)


def compared_round(env_id, agent, seeds=1, horizon=None, repeats=3, **options):
    """One round of `compare` on one core: rewards, agent, all three regrets and the results."""

    def work(horizon):
        entries = {"timed": (env_id, agent)}
        mset_gym.compare(
            entries, seeds=seeds, workers=1, progress=False, horizon=horizon, **options
        )

    if horizon is None:
        return per_unit(work, seconds=0.3, repeats=2) / seeds
    return best_of(lambda: work(horizon), repeats) / (seeds * horizon)


def unless_refused(measure, n_arms, m):
    """What `measure` gives at these sizes, or NaN if they are past a limit."""
    try:
        return measure(n_arms=n_arms, m=m)
    except ValueError as error:
        if "past the limit" not in str(error):
            raise
        return float("nan")


def python(*arguments, cache=None):
    """The CPU seconds, wall seconds and output of a new process, with this Numba cache folder."""
    environment = os.environ | ({} if cache is None else {"NUMBA_CACHE_DIR": str(cache)})
    cpu, began = _children_cpu(), time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, *map(str, arguments)], env=environment, text=True
    )
    return _children_cpu() - cpu, time.perf_counter() - began, output


def _children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _actions(space):
    """Random actions, too many for the branch predictor to learn."""
    space.seed(0)
    # Sampling a list of m arms takes a pass over all K.
    cells = max(np.prod(space.shape), np.prod(space.shape[:-1]) * getattr(space, "n_arms", 0))
    return [space.sample() for _ in range(max(2, min(10_000, 2_000_000 // int(cells))))]
