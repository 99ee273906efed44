"""The two pieces of work that a worker does: playing one run, and finding one seed's best sets."""

import threading
import time
import traceback
from collections.abc import Callable, Generator
from contextlib import nullcontext
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from mset_gym.adversaries.table import Table
from mset_gym.agent_api.compiled import as_player
from mset_gym.agent_api.global_random import globals_seeded, reseed
from mset_gym.agent_api.interfaces import Frozen, Learner
from mset_gym.agent_api.probes import Probing
from mset_gym.agent_api.sources import SUITE
from mset_gym.arrays import Floats
from mset_gym.game.loop import Trace, play_until
from mset_gym.game.setup import Setup
from mset_gym.regret.hindsight import KINDS, Hindsight
from mset_gym.regret.standing import Benchmark, Standing
from mset_gym.results.records import Failure
from mset_gym.runs.job import Job, arguments, restored
from mset_gym.runs.recorder import Ending, Recorder
from mset_gym.runs.scoring import Best, Played
from mset_gym.runs.threads import on_threads


class Task(NamedTuple):
    """Play job number `job` on `seed` or, if `is_hindsight`, find what its best sets earn."""

    job: int
    seed: int
    is_hindsight: bool

    def is_compiled(self, job: Job) -> bool:
        """Whether it runs no Python code that could disturb another task."""
        return job.has_compiled_rewards and (self.is_hindsight or job.has_compiled_agent)


Outcomes = Generator[tuple[Task, Any], None, None]
_latest = threading.local()


def perform(task: Task, job: Job) -> tuple[Task, Any]:
    """`task`, with what it found: a `Failure`, a `Best` or a `Played`."""
    if job.suite != SUITE:
        raise ValueError(
            "A worker has other source code of mset-gym than the caller. Restart both."
        )
    snapshot = None if task.is_compiled(job) else job.snapshot
    seeded = globals_seeded(job.seeds(task.seed).agent_seed) if snapshot else nullcontext()
    with restored(snapshot) as (copies, generators), seeded:
        attempt = _Attempt(job, task.seed, copies)
        if isinstance(attempt.agent, Frozen):
            reseed(generators, attempt.seeds.agent_seed)
        try:
            return task, attempt.best() if task.is_hindsight else attempt.play()
        except (Exception, SystemExit) as error:
            cause, trace = f"{type(error).__name__}: {error}", traceback.format_exc()
            when = -1 if task.is_hindsight else attempt.current_round()
            return task, Failure(job.entry.name, task.seed, when, cause, trace)


def death(task: Task, job: Job) -> Failure:
    """The outcome of a task that ended its process."""
    cause = "its process ended abruptly, as in a crash or when memory runs out"
    return Failure(job.entry.name, task.seed, -1, cause, "")


class _Attempt:
    """One run, by whichever of the three routes suits its agent."""

    def __init__(self, job: Job, seed: int, copies: dict[str, Any]) -> None:
        self._job, self.seeds = job, job.seeds(seed)
        self._game, self.agent, self._agent_options, self._options = arguments(job.things | copies)
        self._options["instance_seed"] = self.seeds.instance_seed
        self._probes = {name: copies["probes"][name] for name in job.probes if "probes" in copies}
        self._probed: dict[str, Floats] = {}
        self.trace = Trace.blank(job.checkpoints, job.entry.problem.n_arms)
        self.current_round = lambda: 0

    def best(self) -> Best:
        job, setup = self._job, self._setup()
        hindsight = Hindsight(setup.rules, setup.begin(self.seeds.reset_seed)[0])
        hindsight.sequence.keep_chunks()
        curves, benchmark = np.full((len(KINDS), len(job.checkpoints)), np.nan), None
        for kind in job.regrets:
            curve = curves[list(KINDS).index(kind)] = hindsight.curve(kind, job.checkpoints)
            if kind == job.fixed_set_regret:
                benchmark = Benchmark.of(hindsight, setup.rules, kind, job.rounds, curve[-1])
        return Best(curves, hindsight.sequence.checksum() if job.regrets else None, benchmark)

    def play(self) -> Played:
        ending = self._train() if isinstance(self.agent, Learner) else self._build_and_play()
        job, plays = self._job, self.trace.plays.astype(np.min_scalar_type(self.trace.plays.max()))
        run = job.run(
            self.seeds.seed, self.trace.utilities.T, plays, ending.seconds, ending.repairs
        )
        served, kind = ending.rewards.checksum(), job.fixed_set_regret
        last = None
        if kind:
            last = Standing.of(ending.last_arms, ending.rules, ending.rewards, kind, job.rounds)
        return Played(run._replace(probes=self._probed), served, last)

    def _build_and_play(self) -> Ending:
        job, setup = self._job, self._setup()
        agent = self.agent(setup.problem, seed=self.seeds.agent_seed, **self._agent_options)
        player = as_player(agent)
        if player is None:
            return self._step_through(agent)
        episode = setup.episode(self.seeds.reset_seed)
        self.current_round = lambda: int(episode.state.tally[0]["rounds"]) + 1
        loop = partial(play_until, player=player, episodes=episode, trace=self.trace)
        # An outside kernel may never return, and this may be the thread that must hear Ctrl-C.
        play = partial(self._between_probes, loop)
        (seconds,) = on_threads(play, [agent], 1) if job.snapshot else [play(agent)]
        last_arms = player.arms[player.arms < setup.problem.n_arms]
        return Ending(setup.rules, episode.sequence(0), last_arms, 0, seconds)

    def _step_through(self, agent: Any) -> Ending:
        env = self._env("repair" if isinstance(agent, Frozen) else "raise")
        (observation, _), finished = env.reset(), 0
        self.current_round = lambda: finished + 1

        def step_until(stop: int) -> float:
            nonlocal observation, finished
            began = time.thread_time()
            while finished < stop:
                observation, reward, _, _, _ = env.step(agent.act(observation))
                agent.update(observation, reward)
                finished += 1
            return time.thread_time() - began

        seconds = self._between_probes(step_until, agent)
        return env.ending._replace(seconds=seconds)

    def _between_probes(self, play_until: Callable[[int], float], agent: Any) -> float:
        """Play all rounds, pausing at each checkpoint if there are probes; return CPU seconds."""
        job, seconds, playing = self._job, 0.0, self.current_round
        if not self._probes:
            return play_until(job.rounds)
        probing = Probing(self._probes, agent, job.probe_rows)
        for stop in job.checkpoints.tolist():
            self.current_round = playing
            seconds += play_until(stop)
            self.current_round = partial(int, stop)
            probing.record()
        self._probed = probing.arrays()
        return seconds

    def _train(self) -> Ending:
        env, horizon = self._env("repair"), self._job.entry.problem.horizon
        self.current_round = lambda: min(env.rounds_played + 1, horizon)
        began = time.thread_time()
        self.agent.train(env, self.seeds.agent_seed, **self._agent_options)
        if env.rounds_played < horizon:
            raise RuntimeError(
                f"The learner stopped after {env.rounds_played} of {horizon} rounds. Only the env"
                " that it is given is scored: not a copy, such as RLlib and SubprocVecEnv play."
            )
        seconds = (time.thread_time() - began) * horizon / env.rounds_played
        return env.ending._replace(seconds=seconds)

    def _setup(self) -> Setup:
        """A thread's tasks come by seed and group, so most can have the last one's instance."""
        is_large = isinstance(self._options["adversary"], Table)  # and must not outlive the call
        if is_large or self._job.snapshot or not self._job.has_compiled_rewards:
            return Setup(self._game, **self._options)
        things = self._options | {"game": self._game}
        key = {name: x if isinstance(x, str | int | float) else id(x) for name, x in things.items()}
        if getattr(_latest, "key", None) != key:
            _latest.setup = Setup(self._game, **self._options)
            _latest.key, _latest.things = key, things  # which keep their ids while they live
        return _latest.setup

    def _env(self, invalid_action: str) -> Recorder:
        options: dict[str, Any] = {"invalid_action": invalid_action} | self._options
        return Recorder(self._game, self.seeds.reset_seed, self.trace, **options)
