"""The experiments that tell an agent's faults apart."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from mset_gym.agent_api.calibration import check_marginals
from mset_gym.agent_api.global_random import globals_seeded
from mset_gym.agent_api.inspection import changed, global_generators, own_generators, shared_values
from mset_gym.agent_api.interfaces import AgentError, Frozen, Learner
from mset_gym.agent_api.kernel_checks import check_fields_read
from mset_gym.agent_api.lookup import find_agent, find_game
from mset_gym.agent_api.trials import Subject
from mset_gym.game.game import Game
from mset_gym.game.registry import make
from mset_gym.options import whole

_SEED, _OTHER_SEED = 0, 1
_GLOBAL_SEED, _OTHER_GLOBAL_SEED = 1001, 1002
_USE_THE_SEED = (
    "Take all randomness from the seed: draw from numpy.random.default_rng(seed), and pass"
    " seed=seed to any library."
)


def check_agent(
    factory: Any,
    env_id: str | Game = "MSet-FBWF-v0",
    *,
    agent_options: Mapping[str, Any] | None = None,
    rounds: int = 500,
    **env_options: Any,
) -> None:
    """Raise an `AgentError` that says what is wrong, unless the agent is fit for `compare`.

    `factory` is whatever `compare` takes: a factory, a name, a `Frozen` or a `Learner`. It plays
    the first `rounds` rounds of `gym.make(env_id, **env_options)` five times. That finds:

    - missing methods, wrong signatures, exceptions and invalid actions;
    - randomness that is unseeded, comes from a global generator, or ignores the seed;
    - state that is shared between instances;
    - a `marginals()` that is at odds with what `act` plays;
    - in a compiled agent, NaN in its state, and reads of feedback that the env hides.

    A deterministic agent may ignore its seed, and instances may share a cache. It does not judge
    whether the agent learns. For a policy that is meant to rely on random repair, pass
    `invalid_action="repair"`.
    """
    env_options.setdefault("invalid_action", "raise")
    make_env = partial(make, find_game(env_id), **env_options)
    problem = make_env().get_wrapper_attr("problem")
    rounds = min(whole("rounds", rounds, 1), problem.horizon)
    subject = Subject(find_agent(factory), dict(agent_options or {}), make_env, rounds)
    _check_runs(subject, problem)
    if env_options["invalid_action"] == "raise" and not isinstance(subject.agent, Learner):
        check_marginals(subject, problem)


def _check_runs(subject: Subject, problem: Any) -> None:
    """Repeat one run, changing one thing at a time that should make no difference."""
    is_learner = isinstance(subject.agent, Learner)
    owners, unseeded = ([subject.agent.train], []) if is_learner else _twins(subject, problem)
    shared_at_first = shared_values(*owners)
    first = subject.play(_SEED, _GLOBAL_SEED)
    shared = changed(shared_at_first, shared_values(*owners))
    globals_used = [name for name in first.drawn_from if name in global_generators()]

    def fault(number: int, circumstance: str, cause: str) -> AgentError:
        if isinstance(subject.agent, Frozen):
            cause = (
                "A Frozen policy gets no seed, so it can be checked only as a function of the"
                " observation alone, like model.predict(observation, deterministic=True)[0]."
                " Write one that is random, or has memory, as a factory(problem, seed=...)."
            )
        return AgentError(
            f"With the same seed and rewards, the agent played another set in round {number}"
            f" {circumstance}. {cause}"
        )

    second = subject.play(_SEED, _GLOBAL_SEED)
    if number := first.parts_from(second):
        astray = unseeded or changed(first.generators[0], second.generators[0])
        cause = _sharing(shared) if shared and not unseeded else _unseeded(astray)
        raise fault(number, "of a second run", cause)
    if number := first.parts_from(subject.play(_SEED, _OTHER_GLOBAL_SEED)):
        raise fault(
            number, "when the global generators were in another state", _global(globals_used)
        )
    if not is_learner and (
        number := first.parts_from(subject.play(_SEED, _GLOBAL_SEED, in_company=True))
    ):
        cause = _global(globals_used) if globals_used else _sharing(shared)
        raise fault(number, "when a second instance ran beside it", cause)

    reseeded = subject.play(_OTHER_SEED, _OTHER_GLOBAL_SEED)
    follow_the_seed = changed(first.generators[-1], reseeded.generators[-1])
    fixed = [name for name in first.drawn_from if name not in follow_the_seed]
    if fixed and not first.parts_from(reseeded):
        raise AgentError(
            f"The agent ignores its seed: {_listed(fixed)} gave the same numbers under two seeds."
            " All runs would share their luck, which makes confidence intervals too narrow."
            f" {_USE_THE_SEED}"
        )


def _twins(subject: Subject, problem: Any) -> tuple[list[Any], list[str]]:
    """From two agents with one seed: the code behind them, and their generators that differ."""
    twins = []
    for _ in range(2):
        with globals_seeded(_GLOBAL_SEED):
            twins.append(subject.build(problem, _SEED))
    check_fields_read(twins[0])
    unseeded = changed(*(own_generators({"agent": twin}) for twin in twins))
    return [subject.agent, type(twins[0])], unseeded


def _unseeded(names: list[str]) -> str:
    source = (
        f"{_listed(names)} does not follow the seed"
        if names
        else "look for a generator made without a seed, or a use of the clock"
    )
    return f"It has unseeded randomness: {source}. {_USE_THE_SEED}"


def _global(names: list[str]) -> str:
    which = f"the global generator of {_listed(names)}" if names else "a global generator"
    return f"It draws from {which}, which all code in the process shares. {_USE_THE_SEED}"


def _sharing(names: list[str]) -> str:
    evidence = f": a run changes {_listed(names)}" if names else ""
    return f"State is shared between instances{evidence}. Create it anew for each agent."


def _listed(names: list[str]) -> str:
    return " and ".join(names[:3])
