"""What the env and the vector env share: episodes that can be seeded, scored and drawn."""

import warnings
from typing import Any

import gymnasium as gym
import numpy as np

from mset_gym.arrays import Bits
from mset_gym.envs.info import RegretInfo
from mset_gym.game.actions import NOT_AN_ACTION, not_binary
from mset_gym.game.episodes import IS_OVER, NEEDS_SEGMENT, REFUSED, SOME_ENDED, Episodes
from mset_gym.game.feedback import ARMS
from mset_gym.game.setup import Setup
from mset_gym.options import one_of
from mset_gym.regret.hindsight import Hindsight
from mset_gym.regret.score import Score

RENDER_MODES = ["ansi", "rgb_array"]


class ScoredEpisodes(Episodes):
    """The episodes of an env.

    Attributes:
        last: for each, the score that it had when it last ended or was cut short, or None.
    """

    def __init__(self, setup: Setup, count: int, **options: Any) -> None:
        super().__init__(setup.rules, count, **options)
        self.setup = setup
        self.last: list[Score | None] = [None] * count
        self._hindsights: list[Any] = [None] * count
        if setup.reports_regret:  # what could not be reported is refused now, not at the end
            Hindsight(self.rules, setup.begin(setup.instance.seed)[0]).check(["static"])

    def reset(self, n: int, seed: int | None, rng: np.random.Generator) -> None:
        """Start episode n from `seed` or, if that is None, from the next that `rng` gives."""
        if 0 < self.state.tally[n]["rounds"] < self.last_round:
            self.last[n] = self.score(n)  # a wrapper such as TimeLimit has ended it
        seed = int(rng.bit_generator.random_raw()) if seed is None else seed
        sequence, chance_key = self.setup.begin(seed)
        self._hindsights[n] = Hindsight(self.rules, sequence)
        self.begin(n, sequence, chance_key)

    def play(self, asked: Any, played: Bits, actions: Any) -> int:
        """Step every episode. `asked` is a flat copy of `actions`, which errors quote."""
        while True:
            try:
                status = self.step.call(asked, played)
            except Exception as error:
                raise self.explained(error) from None
            if status <= SOME_ENDED:
                return status
            self._clear_the_way(status, actions)

    def _clear_the_way(self, status: int, actions: Any) -> None:
        """Do what a step that played nothing asks for, or else raise."""
        if status == NEEDS_SEGMENT:
            return self.open_segments()
        if status == IS_OVER:
            rounds = self.last_round
            raise gym.error.ResetNeeded(f"An episode has ended after {rounds} rounds: call reset()")
        n, family = status - REFUSED, self.rules.actions
        action = np.reshape(actions, (len(self.last), -1))[n]
        if self.state.tally[n]["asked"] == NOT_AN_ACTION:
            if family.is_ordered:
                raise ValueError(
                    f"An action lists arms from 0 to {family.n_arms - 1}, got {action}"
                )
            raise not_binary(action)
        if not self.setup.repairs:
            has = f"is {action}" if family.is_ordered else f"has {np.count_nonzero(action)} ones"
            raise ValueError(f"The action {has}, but {family.rule} must be played.")
        warnings.warn(
            f"The action has other than {family.rule}. Such actions are repaired at random, and"
            " regret is on the arms really played. Better: mset_gym.sb3.MSetPolicy, the wrappers"
            " mset_gym.TopM and mset_gym.DiscreteSets, or invalid_action='raise'.",
            stacklevel=4,
        )
        self.allow_repairs()

    def finish(self, n: int) -> dict[str, Any]:
        """Keep the score of episode n, which has ended, and give the `info` of its last step."""
        score = self.last[n] = self.score(n)
        return RegretInfo(regret=score.regret()) if self.setup.reports_regret else {}

    def score(self, n: int) -> Score:
        """A snapshot of episode n."""
        self.sequence(n)
        tally = self.state.tally[n]
        return Score.of(
            self._hindsights[n], self.state.ledger[n], tally["rounds"], tally["repairs"]
        )

    def played(self) -> Bits:
        """The 0/1 vector of each episode's last set."""
        bits = np.zeros((len(self.last), self.constants.n_arms), np.int8)
        for n in np.flatnonzero(self.state.tally["size"]).tolist():
            bits[n, self.last_arms(n)] = 1
        return bits

    def render(self, n: int, mode: str) -> Any:
        """A frame of episode n."""
        from mset_gym.envs.render import render  # loads its libraries on first use

        arms, signals, layout = self.last_arms(n), self.rules.game.signals, self.rules.layout
        drawn: dict[str, Any] = {
            key: self.state.shown[ARMS][n, layout.slices[key][1]]
            for key, signal in signals.items()
            if signal.reveals and layout.schemas[key].holds_arms
        }
        return render(mode, self.rules.problem, self.setup.arm_names, arms, drawn, self.score(n))


def checked_render_mode(mode: str | None) -> str | None:
    """`mode`, provided that it is None or one of RENDER_MODES."""
    return None if mode is None else one_of("render_mode", mode, RENDER_MODES)
