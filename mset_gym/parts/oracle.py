"""A family that a user gives by its oracle alone."""

import itertools
import logging
import math
import pickle
from collections.abc import Callable
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mset_gym.arrays import Bits, Floats, Ints, Keys
from mset_gym.compiled.kernels import checked_kernel, kernel
from mset_gym.compiled.noise import next_uniform
from mset_gym.limits import MAX_ORACLE_SETS
from mset_gym.options import checked_sizes
from mset_gym.parts.actions import Listing
from mset_gym.parts.constrained import Constrained, refuse_unused
from mset_gym.parts.selecting import padded
from mset_gym.seeds import generator, stream_key

_TRIALS = 16
_log = logging.getLogger(__name__)


class Oracle(Constrained):
    """The sets that `best(weights)` can return, as 0/1 vectors of length `n_arms`.

    `best` is tried on some weights now, and is refused if it contradicts itself. That does not
    prove it exact, and regret is too low if it is not.

    Args:
        n_arms: K, the number of arms.
        best: takes K weights of either sign, and returns the member with the greatest sum of
            weights. It must be exact, and keep no state.

    Attributes:
        is_compiled: whether `best` is in Numba's subset. If not, kernels call it in Python.
    """

    name = "oracle"
    # Those that run in Python, so that one compiled loop serves them all and their copies.
    _by_handle: dict[int, "Oracle"] = {}  # noqa: RUF012

    def __init__(self, n_arms: int, best: Callable[[Floats], ArrayLike]) -> None:
        import cloudpickle

        self.n_arms, self._function = checked_sizes(n_arms, 1)[0], best
        if not callable(best):
            raise ValueError(f"best must be a function of the arms' weights, got {best!r}")
        answers = self._tried()
        if (answers == answers[0]).all():
            raise self._has_one_member()
        refuse_unused(self, self.cover().any(axis=0))
        sizes = answers.sum(axis=1)
        code = np.frombuffer(cloudpickle.dumps(best), np.uint8)
        self._define(self.n_arms, sizes.min(), sizes.max(), answers, code)
        self._handle = stream_key(self.digest) >> 1
        self.is_compiled = self._compiles()
        self._enrol()

    @property
    def is_outside(self) -> bool:
        return True

    @property
    def rule(self) -> str:
        return "a set that the oracle can give"

    @property
    def count(self) -> float:
        """The number of members, or infinity if they are too many to find one by one."""
        return len(self._found) if len(self._found) <= MAX_ORACLE_SETS else math.inf

    def check_listable(self, advice: str = "") -> None:
        if self.count > MAX_ORACLE_SETS:
            raise ValueError(
                f"The oracle has too many sets to list, past the limit of {MAX_ORACLE_SETS:,}."
                f" {advice}".rstrip()
            )

    def members(self) -> Listing:
        self.check_listable()
        return self._found.copy()

    def best(self, weights: ArrayLike) -> Bits:
        given = self._function(self._finite(weights))
        bits = np.asarray(given)
        is_vector = bits.shape == (self.n_arms,) and bits.dtype.kind in "biuf"
        if not is_vector or np.count_nonzero(bits) != np.count_nonzero(bits == 1):
            raise ValueError(
                f"The oracle must return a vector of 0 and 1, one for each of the {self.n_arms}"
                f" arms, but it returned {given!r}"
            )
        return bits.astype(np.int8)

    def sample(self, rng: np.random.Generator) -> Ints:
        """The best member under Gaussian weights. Any can come up, but not equally often."""
        return self.best(rng.standard_normal(self.n_arms)).nonzero()[0]

    def state(self, n_arms: int, m: int) -> dict[str, Any]:
        return super().state(n_arms, m) | {"handle": self._handle}

    @property
    def oracle(self) -> Callable[..., int]:  # type: ignore[override]
        return _oracle_by(_calling(self._function) if self.is_compiled else _calling_python())

    @property
    def draw(self) -> Callable[..., None]:  # type: ignore[override]
        return _drawing_by(self.oracle)

    def __reduce__(self) -> tuple[Any, ...]:
        import cloudpickle  # so that an env can be pickled though its oracle is a lambda

        return _unpickled, (cloudpickle.dumps(vars(self)),)

    @cached_property
    def _found(self) -> Listing:
        return self._listing(itertools.islice(self._each_member(), MAX_ORACLE_SETS + 1))

    def _tried(self) -> Bits:
        """Its answers to weights of each sign and of both, none of which may beat another."""
        noise = generator("oracle").random((_TRIALS, self.n_arms))
        trials = np.vstack([np.ones(self.n_arms), noise, 2 * noise - 1])
        trials = np.vstack([trials, -trials])
        answers = np.array([self.best(weights) for weights in trials])
        for weights, answer in zip(trials, answers, strict=True):
            better = answers[np.argmax(answers @ weights)]
            if (better - answer) @ weights > 1e-9:
                raise ValueError(
                    f"The oracle is not exact. For the weights {weights} it gave the arms"
                    f" {answer.nonzero()[0]}, but its own set {better.nonzero()[0]} weighs more."
                    " It must maximise, for weights of either sign."
                )
        return answers

    def _compiles(self) -> bool:
        from mset_gym.parts.asking import asking  # loads Numba

        self.is_compiled = True
        try:
            asking(self)
        except ValueError as error:
            _log.warning("The oracle will run in Python, which is slower. %s", error)
            return False
        return True

    def _enrol(self) -> None:
        if not self.is_compiled:
            Oracle._by_handle[self._handle] = self


def _unpickled(pickled: bytes) -> Oracle:
    family = object.__new__(Oracle)
    vars(family).update(pickle.loads(pickled))
    family._enrol()
    return family


@lru_cache(maxsize=256)
def _calling(function: Callable[..., Any]) -> Callable[..., Any]:
    best = kernel(function)
    return checked_kernel(lambda handle, weights: np.asarray(best(weights)))


@cache
def _calling_python() -> Callable[..., Bits]:
    import numba

    families = Oracle  # Numba looks in another module for the globals of such a block

    @checked_kernel
    def call(handle: int, weights: Floats) -> Bits:
        with numba.objmode(bits="int8[::1]"):
            bits = families._by_handle[handle].best(weights)
        return bits

    return call


@lru_cache(maxsize=256)
def _oracle_by(call: Callable[..., Any]) -> Callable[..., int]:
    @checked_kernel
    def oracle(state: Any, weights: Floats, arms: Ints) -> int:
        bits, size = call(state.handle, weights.copy()), 0
        if len(bits) != len(weights):
            raise ValueError("The oracle returned a vector whose length is not n_arms")
        for arm in range(len(bits)):
            if bits[arm] == 1:
                if size == len(arms):
                    raise ValueError("The oracle is not exact: it gave a set past its largest")
                arms[size], size = arm, size + 1
            elif bits[arm] != 0:
                raise ValueError("The oracle returned something other than 0 and 1")
        return padded(arms, size, state.n_arms)

    return oracle


@lru_cache(maxsize=256)
def _drawing_by(oracle: Callable[..., int]) -> Callable[..., None]:
    @kernel
    def draw(state: Any, stream: Keys, arms: Ints) -> None:
        for arm in range(state.n_arms):
            radius = math.sqrt(-2 * math.log(1 - next_uniform(stream)))
            state.weights[arm] = radius * math.cos(2 * math.pi * next_uniform(stream))
        oracle(state, state.weights, arms)

    return draw
