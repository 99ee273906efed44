"""Looking inside an agent during a run, without changing the run."""

import math
from collections.abc import Callable, Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from mset_gym.agent_api.global_random import globals_kept
from mset_gym.arrays import Floats
from mset_gym.limits import MAX_PROBE_VALUES, refuse_past

Probe = Callable[[Any], Any]


def marginals(agent: Any) -> Any:
    """The probe that is asked for by this name. It passes over agents that do not know theirs."""
    return agent.marginals() if hasattr(agent, "marginals") else None


class ProbeError(ValueError):
    """A probe raised, or gave what cannot be recorded."""


class Probing:
    """What each of `probes` gives for one agent, checkpoint after checkpoint.

    `rows` is how often they are asked in all runs together.
    """

    def __init__(self, probes: Mapping[str, Probe], agent: Any, rows: int) -> None:
        self._probes, self._agent, self._rows = probes, agent, rows
        self._values: dict[str, list[Floats | None]] = {name: [] for name in probes}
        self._shapes: dict[str, tuple[int, ...]] = {}

    def record(self) -> None:
        """Ask each probe now, on a copy of the agent, and put the global generators back."""
        for name, probe in self._probes.items():
            try:
                agent = deepcopy(self._agent)
            except Exception as error:
                raise ProbeError(f"A probe needs a copy of the agent: {error!r}") from error
            try:
                with globals_kept():
                    value = probe(agent)
            except Exception as error:
                raise ProbeError(
                    f"The probe {name!r} raised {type(error).__name__}: {error}. It may return"
                    " None where it has nothing to record."
                ) from error
            self._values[name].append(None if value is None else self._checked(name, value))

    def arrays(self) -> dict[str, Floats]:
        """A row a checkpoint, NaN where a probe gave None. One that always did is left out."""
        return {
            name: np.array([np.full(shape, np.nan) if v is None else v for v in self._values[name]])
            for name in self._probes
            if (shape := self._shapes.get(name)) is not None
        }

    def _checked(self, name: str, value: Any) -> Floats:
        numbers = np.asarray(value)
        if numbers.dtype.kind not in "biuf" or numbers.ndim > 1 or not numbers.size:
            raise ProbeError(f"The probe {name!r} must give a number or a vector, got {value!r}")
        if (shape := self._shapes.setdefault(name, numbers.shape)) != numbers.shape:
            raise ProbeError(f"The probe {name!r} gave the shape {shape}, then {numbers.shape}")
        values = self._rows * sum(map(math.prod, self._shapes.values()))
        refuse_past("The number of probed values", values, MAX_PROBE_VALUES, "Record fewer rounds.")
        return numbers.astype(np.float64)
