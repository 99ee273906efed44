"""A digest of everything that decides a kernel's machine code."""

import hashlib
from enum import Enum, EnumMeta
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import types
from numba.extending import is_jitted

from mset_gym.compiled import internals
from mset_gym.compiled.kernels import Kernel
from mset_gym.compiled.references import FIXED_BY_VERSION, OWN_PACKAGES, package_of, values_read_by

_PLAIN = {int, float, bool, str, bytes, type(None)}
_SAID_BY_REPR = (int, float, complex, str, bytes, type(None), np.generic, np.dtype, types.Type)
_LARGEST_COPIED = 10**6  # bytes; Numba builds in the address of a larger array, not its contents


class Fingerprint:
    """Of the code, callees, constants and types among `things`.

    With `outside_only`, the suite's own kernels count by name alone, which is quick.

    Attributes:
        digest: changes with any of them.
        callees: the kernels and Numba functions that were met, each after those that it calls,
            with a digest of its own.
        transient: the objects that count by their address. If there are any, the digest holds only
            in this process, and only while they live.
    """

    def __init__(self, *things: Any, outside_only: bool = False) -> None:
        self.callees: dict[Any, str] = {}
        self.transient: list[Any] = []
        self._outside_only = outside_only
        self._callers: list[int] = []
        self.digest = self._digest(things)

    @property
    def outside(self) -> list[Any]:
        """The callees that are not the suite's own."""
        return [each for each in self.callees if package_of(each.__module__) not in OWN_PACKAGES]

    def _digest(self, thing: Any) -> str:
        if type(thing) in _PLAIN:
            return repr(thing)
        is_callee = isinstance(thing, Kernel) or is_jitted(thing)
        if is_callee and thing in self.callees:
            return self.callees[thing]
        if id(thing) in self._callers:
            return f"recursion {self._callers[::-1].index(id(thing))}"
        if (members := self._members(thing)) is None:
            return repr(f"{type(thing).__name__} {self._text(thing)}")
        self._callers.append(id(thing))
        text = ",".join(map(self._digest, members))
        self._callers.pop()
        digest = hashlib.blake2b(text.encode(), digest_size=12).hexdigest()
        if is_callee:
            self.callees[thing] = digest
        return digest

    def _members(self, thing: Any) -> tuple[Any, ...] | None:
        """What `thing` is made of, if it is made of anything."""
        if isinstance(thing, Kernel):
            if self._outside_only and not thing.is_outside:
                return (thing.function.__qualname__, id(thing))
            return *self._code_of(thing.function), thing.is_checked
        if is_jitted(thing):
            return *self._code_of(thing.py_func), *internals.options_of(thing)
        if isinstance(thing, FunctionType) and package_of(thing.__module__) not in FIXED_BY_VERSION:
            return *self._code_of(thing), *internals.overloads_of(thing)
        if isinstance(thing, CodeType):
            flow = thing.co_code, getattr(thing, "co_exceptiontable", b"")
            return (
                *flow,
                thing.co_argcount,
                str((thing.co_varnames, thing.co_names)),
                thing.co_consts,
            )
        if isinstance(thing, types.BaseTuple):
            return "tuple type", getattr(thing, "fields", ()), *internals.members_of(thing)
        if isinstance(thing, type) and issubclass(thing, tuple):
            defaults = getattr(thing, "_field_defaults", {})
            return thing.__name__, getattr(thing, "_fields", ()), *defaults.values()
        if isinstance(thing, Enum):
            return thing.name, thing.value
        if isinstance(thing, tuple | EnumMeta):
            return str(getattr(thing, "_fields", "")), *thing
        if isinstance(thing, slice):  # a constant since Python 3.14
            return "slice", thing.start, thing.stop, thing.step
        if package_of(type(thing).__module__) == "numba" and hasattr(thing, "__wrapped__"):
            if package_of(thing.__wrapped__.__module__) not in (*OWN_PACKAGES, "numba"):
                self.transient.append(thing)  # Numba keeps its first machine code for good
            return (thing.__wrapped__,)  # an intrinsic, or a vectorised function
        return None

    def _code_of(self, function: Any) -> tuple[Any, ...]:
        defaults = function.__defaults__, tuple((function.__kwdefaults__ or {}).items())
        return function.__code__, *defaults, *values_read_by(function)

    def _text(self, thing: Any) -> str:
        if isinstance(thing, frozenset):
            return str(sorted(map(repr, thing)))
        if isinstance(thing, _SAID_BY_REPR) or thing is Ellipsis:
            return repr(thing)
        if isinstance(thing, np.ndarray):
            contents = hashlib.blake2b(thing.tobytes()).hexdigest()
            text = f"{thing.dtype}{thing.shape}{thing.strides}{contents}"
            if thing.nbytes <= _LARGEST_COPIED and thing.flags.forc:
                return text
        else:
            text = f"{getattr(thing, '__module__', '')}.{getattr(thing, '__name__', '')}"
            is_known = isinstance(thing, ModuleType | BuiltinFunctionType | np.ufunc)
            if is_known or package_of(text) in (*FIXED_BY_VERSION, *OWN_PACKAGES):
                return text
        self.transient.append(thing)
        return f"{text} at {id(thing)}"
