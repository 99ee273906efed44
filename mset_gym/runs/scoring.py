"""A played run and its seed's best sets, which are found apart, and the regret between them."""

import math
from typing import NamedTuple

from mset_gym.adversaries.instance import DOES_NOT_REPLAY
from mset_gym.arrays import Floats
from mset_gym.game.round import UTILITY
from mset_gym.regret.hindsight import KINDS
from mset_gym.regret.standing import Benchmark, Standing
from mset_gym.results.outcome import stacked_curves
from mset_gym.results.records import Failure, Run


class Played(NamedTuple):
    """A run whose curves are still its earnings, a checksum of its rewards, and its last set."""

    run: Run
    served: int
    last: Standing | None


class Best(NamedTuple):
    """What each comparator has earned by each checkpoint, or NaN, and on which rewards."""

    curves: Floats
    served: int | None
    benchmark: Benchmark | None


def scored(played: Played | Failure, best: Best | Failure) -> Run | Failure:
    """The run with its regrets, unless it or the search for its best sets failed."""
    if isinstance(played, Failure):
        return played
    run = played.run
    if isinstance(best, Failure):
        return best._replace(name=run.name, error=f"in finding its best sets, {best.error}")
    if best.served not in (None, played.served):
        return Failure(run.name, run.seed, -1, f"The adversary {DOES_NOT_REPLAY}", "")
    regrets = best.curves - run.curves[list(KINDS.values())]
    is_best = best.benchmark.is_met_by(played.last) if best.benchmark and played.last else math.nan
    curves = stacked_curves([run.curves[UTILITY], *regrets])
    return run._replace(curves=curves, ends_on_best_set=float(is_best))
