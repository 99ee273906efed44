"""What outside code takes from its process, which no copy of its modules can hold."""

import os
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from importlib import import_module
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

import joblib

from mset_gym.compiled.fingerprint import Fingerprint

_last_seen: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


class Surroundings:
    """The caller's environment variables that `code` names, Numba functions and torch dtype.

    Variables may be secret or belong to one machine, so only their digests travel.

    Attributes:
        digest: differs where a worker that served the last call could not serve this one.
    """

    def __init__(self, code: Sequence[CodeType], jitted: Sequence[Any]) -> None:
        reads_any = any({"environ", "getenv"} & set(each.co_names) for each in code)
        texts = {text for each in code for text in each.co_consts if isinstance(text, str)}
        named = sorted(texts & os.environ.keys()) if reads_any else []
        self._variables = {name: joblib.hash(os.environ[name]) for name in named}
        for function in jitted:  # Numba froze its constants if an earlier call's run compiled it
            digest = Fingerprint(function).digest
            if _last_seen.setdefault(function, digest) != digest:
                _last_seen[function] = digest
                function.recompile()
        version = Fingerprint(*jitted)
        self.digest, self._jitted = version.digest, [] if version.transient else list(jitted)
        torch = sys.modules.get("torch")
        self._dtype = str(torch.get_default_dtype()).removeprefix("torch.") if torch else "float32"

    def enter(self, undo: ExitStack) -> None:
        """Make this process like the caller's until `undo` closes, or refuse."""
        for name, digest in self._variables.items():
            if joblib.hash(os.environ.get(name)) != digest:
                raise ValueError(
                    f"The entry's code names the environment variable {name}, which has another"
                    " value on a worker. Pass it as an option, or read it at the top of a module."
                )
            undo.callback(os.environ.__setitem__, name, os.environ[name])
        if self._jitted and Fingerprint(*self._jitted).digest != self.digest:
            raise ValueError(
                "A worker holds an older form of one of the entry's Numba functions. Restart the"
                " cluster, or mark the function with mset_gym.kernel."
            )
        if self._dtype != "float32" or "torch" in sys.modules:
            torch = import_module("torch")
            undo.callback(torch.set_default_dtype, torch.get_default_dtype())
            torch.set_default_dtype(getattr(torch, self._dtype))
