"""The generators that a whole process shares: those of `random`, NumPy and, once loaded, torch."""

import random
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import PathFinder
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from mset_gym.seeds import stream_key


def global_states() -> dict[str, Any]:
    """The state of each, by the name of its module."""
    states = {"random": random.getstate(), "numpy.random": np.random.get_state()}  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().numpy()
    return states


@contextmanager
def globals_kept() -> Iterator[None]:
    """Leave them all afterwards as they were before."""
    with ExitStack() as undo:
        undo.callback(random.setstate, random.getstate())
        undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_rng_state, torch.get_rng_state())
        yield


@contextmanager
def globals_seeded(seed: int) -> Iterator[None]:
    """Seed them all, and leave them afterwards as they were before.

    Meanwhile BLAS and torch keep to one thread, as their rounding depends on how many they have.
    """
    with globals_kept(), ExitStack() as undo:

        def seed_torch(torch: Any) -> None:
            undo.enter_context(globals_kept())  # once more, as it may only now be imported
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.default_generator.manual_seed(seed)
            torch.set_num_threads(1)

        random.seed(seed)
        np.random.seed(seed)  # noqa: NPY002
        undo.enter_context(threadpool_limits(1, "blas"))
        if torch := sys.modules.get("torch"):
            seed_torch(torch)
        else:
            sys.meta_path.insert(0, finder := _OnImport("torch", seed_torch))
            undo.callback(sys.meta_path.remove, finder)
        yield


def reseed(generators: Iterable[Any], seed: int) -> None:
    """Seed the generators and spaces of a frozen policy, which is given no seed of its own."""
    for number, source in enumerate(generators):
        key = stream_key("frozen policy", seed, number) % 2**32
        if isinstance(source, np.random.Generator):
            source.bit_generator.state = type(source.bit_generator)(key).state
        else:
            source.seed(key)


class _OnImport:
    """A finder that calls `then` with the module called `name`, as soon as it is imported."""

    def __init__(self, name: str, then: Callable[[Any], None]) -> None:
        self._name, self._then = name, then

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec: Any = PathFinder.find_spec(name) if name == self._name else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def exec_module(module: Any) -> None:
                del spec.loader.exec_module
                execute(module)
                self._then(module)

            spec.loader.exec_module = exec_module
        return spec
