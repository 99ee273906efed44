"""How compiled code is called from Python, and found again when nothing in it has changed."""

import inspect
import linecache
import re
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache, partial
from os.path import abspath
from typing import Any, TypeVar, cast

import numba
import numpy as np

from mset_gym.compiled import cache, internals
from mset_gym.compiled.fingerprint import Fingerprint

State = TypeVar("State")

_HINTS = {
    "Untyped global": ". A kernel reads only numbers, arrays, tuples and other kernels (@kernel)",
    "No definition for lowering": ". A state's numbers are constants: keep a counter in an array",
    "of type Tuple()": ". The state is empty: a dataclass's parameters need type annotations",
}
_by_digest: dict[str, tuple[Any, list[Any]]] = {}  # with the objects that its code points to
_compiled_as: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
_compiling = threading.RLock()
_may_compile = ContextVar("may_compile", default=True)


class KernelError(ValueError):
    """Outside code cannot run as a kernel."""


class NotCompiled(BaseException):
    """Machine code is in no cache. It is no Exception, so that it is not taken for a fault."""


@contextmanager
def refusing_to_compile() -> Iterator[None]:
    """Meanwhile, this thread raises `NotCompiled` where it would compile."""
    token = _may_compile.set(False)
    try:
        yield
    finally:
        _may_compile.reset(token)


def entry(
    function: Callable[..., Any], *examples: Any, nogil: Any = False, **constants: Any
) -> Callable[..., Any]:
    """`function` compiled for arguments of the types of `examples`, ready to call from Python.

    `constants` replace the globals of those names, which is how one loop serves every agent.
    The result skips Numba's dispatch, which takes longer than a whole `step`. So it trusts its
    caller: every argument must match its example in type, dtype, dimensions and layout.
    """
    if internals.config.DISABLE_JIT:
        return internals.interpreted(internals.copy_of(inspect.unwrap(function), **constants))
    with _compiling:
        known = _slot(function, _kind_of(examples), nogil, *constants.items())
        # Outside code may have changed a global since, even an array in place.
        if not known or (known["outside"] and known["digest"] != _digest_of(known["outside"])):
            bound = internals.copy_of(inspect.unwrap(function), **constants)
            compiled, outside = _find(bound, tuple(map(numba.typeof, examples)), nogil)
            known.update(compiled=compiled, outside=outside, digest=_digest_of(outside))
        return known["compiled"]


class Packed:
    """An `entry` whose first argument, the tuple `fixed`, is handed over once and not at each call.

    Numba takes some 20 ns to read an array, and a step has many. `function` starts by reading
    `unpacked(packed, FIXED)`.

    Attributes:
        call: takes the other arguments, of the types of `examples`.
    """

    def __init__(
        self, function: Callable[..., Any], fixed: tuple[Any, ...], *examples: Any, **constants: Any
    ) -> None:
        kind = numba.typeof(fixed)
        self._buffer = np.zeros(internals.packed_size(kind) // 8 + 1, np.uint64)
        self._compiled = entry(function, self._buffer, *examples, FIXED=kind, **constants)
        self._pack = entry(_pack, self._buffer, fixed)
        self.rebind(fixed)

    def rebind(self, fixed: tuple[Any, ...]) -> None:
        """Replace `fixed` by a tuple of the same types."""
        if internals.config.DISABLE_JIT:
            self.call = partial(self._compiled, fixed)
        else:
            buffer = np.empty_like(self._buffer)
            self._pack(buffer, fixed)
            call: Any = partial(self._compiled, buffer)
            call.fixed, self.call = fixed, call  # the buffer points into them, so they must live


def _pack(buffer: Any, values: Any) -> None:
    internals.pack(buffer, values)


def writable(state: State) -> State:
    """`state`, with copies of any arrays unpickled as read-only, which would crash a kernel."""
    if isinstance(state, tuple):
        return tuple.__new__(type(state), map(writable, state))
    is_read_only = isinstance(state, np.ndarray) and not state.flags.writeable
    return cast(State, np.array(state)) if is_read_only else state


@lru_cache(maxsize=1024)
def _slot(*key: Any) -> dict[str, Any]:
    return {}


def _digest_of(outside: list[Any]) -> str:
    return Fingerprint(*outside, outside_only=True).digest


def _find(function: Any, signature: tuple[Any, ...], nogil: bool) -> tuple[Any, list[Any]]:
    """The entry point, from memory, the disk or the compiler, and the outside code in it."""
    version = Fingerprint(function, signature, nogil, internals.target())
    digest, outside = version.digest, version.outside
    if digest not in _by_digest:
        lasts = not (version.transient or (outside and internals.has_outside_overloads()))
        if not (compiled := lasts and cache.load(digest)):
            if not _may_compile.get():
                raise NotCompiled
            compiled = _compile(function, signature, nogil, version)
            if lasts:
                cache.save(digest, compiled)
        _by_digest[digest] = compiled, version.transient
    return internals.entry_point(_by_digest[digest][0]), outside


def _compile(function: Any, signature: tuple[Any, ...], nogil: bool, version: Fingerprint) -> Any:
    function.__qualname__ += f"_{version.digest}"
    stale = {each: own for each, own in version.callees.items() if _compiled_as.get(each) != own}
    try:
        with internals.compiling_afresh(version.outside, version.digest):
            for callee in stale:  # or Numba would link it as it was first compiled
                internals.forget_code(callee)
            compiled = internals.compile_entry(function, signature, nogil)
    except Exception as error:
        if not version.outside:
            raise
        raise KernelError(_in_short(error, version.outside)) from None
    _compiled_as.update(stale)
    if version.outside and internals.draws_unseeded(compiled):
        names = " or ".join(callee.__qualname__ for callee in version.outside)
        raise KernelError(
            f"{names} draws from np.random or random, which no seed reaches in compiled code."
            " Draw with mset_gym.next_uniform(stream)."
        )
    return compiled


def _in_short(error: Exception, outside: list[Any]) -> str:
    """Numba's pages of explanation, cut to their cause and the outside line that they blame."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    codes = [inspect.unwrap(callee).__code__ for callee in outside]
    places = re.findall(r'(?: at |File ")(.+?)(?: \(|", line )(\d+)[):]$', text, re.MULTILINE)
    blamed = [
        (code, int(line))
        for file, line in places
        for code in codes
        if abspath(code.co_filename) == abspath(file)
        and int(line) in [number for *_, number in code.co_lines()]
    ]
    code, line = blamed[0] if blamed else (codes[-1], codes[-1].co_firstlineno)
    lines = [each.strip(" >") for each in text.splitlines() if not each.startswith("Failed in ")]
    first, second, *_ = [*filter(None, lines), "", ""]
    cause = f"{first} {second}" if first.endswith(":") else first
    cause = cause[:400] + "".join(hint for sign, hint in _HINTS.items() if sign in cause)
    source = linecache.getline(code.co_filename, line).strip() if blamed else ""
    return (
        f"Numba cannot compile {code.co_name} ({code.co_filename}, line {line}): {cause}"
        + f"\n    {source}" * bool(source)
    )


def _kind_of(value: Any) -> Any:
    """What decides `numba.typeof(value)`, which is too slow to call for every run."""
    if type(value) is np.ndarray:
        return value.dtype, value.ndim, value.flags.num
    if isinstance(value, tuple):
        return type(value), *map(_kind_of, value)
    is_plain = isinstance(value, float) or (isinstance(value, int) and value < 2**63)
    return type(value) if is_plain else numba.typeof(value)
