"""Every use of Numba's private interfaces, and the functions that need their own lowering."""

import functools
import numbers
import operator
import pickle
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

import llvmlite
import numba
import numpy as np
from numba import types
from numba.core.compiler import CompileResult
from numba.core.registry import cpu_target
from numba.core.serialize import dumps
from numba.core.targetconfig import ConfigStack
from numba.core.typing.templates import builtin_registry
from numba.cpython.unsafe.numbers import trailing_zeros
from numba.extending import is_jitted, lower_builtin, overload, type_callable

from mset_gym.compiled.kernels import Kernel
from mset_gym.compiled.references import OWN_PACKAGES, package_of

config: Any = numba.config
_njit: Any = numba.njit


def _dispatcher(function: Any, is_checked: bool, **options: Any) -> Any:
    """`function` under Numba. Unchecked, it counts no references, which costs more than a round."""
    checks = {"boundscheck": True} if is_checked else {}
    return _njit(function, _nrt=is_checked, error_model="numpy", **checks, **options)


def compile_entry(function: Any, signature: tuple[Any, ...], nogil: bool) -> CompileResult:
    """`function` as machine code that Python can call, through its `entry_point`."""
    unchecked = _dispatcher(function, False, nogil=nogil, no_cfunc_wrapper=True)
    unchecked.compile(signature)
    (compiled,) = unchecked.overloads.values()
    return compiled


def entry_point(compiled: Any) -> Callable[..., Any]:
    """What runs it, with no look at the types of the arguments."""
    return compiled.entry_point


def options_of(jitted: Any) -> tuple[str, str]:
    """The options that were given to `numba.njit`."""
    return repr(jitted.targetoptions), repr(jitted.locals)


def type_for_caller(kernel: Kernel) -> Any:
    """What Numba sees where compiled code names `kernel`: it is checked if its caller is."""
    caller = ConfigStack.top_or_none()
    is_checked = kernel.is_checked or bool(caller and caller.boundscheck)
    return types.Dispatcher(_dispatcher_of(kernel, is_checked, is_for_python=caller is None))


def call_from_python(kernel: Kernel, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
    """What `kernel` returns, with its indices checked."""
    if config.DISABLE_JIT:
        return interpreted(kernel.function)(*arguments, **keywords)
    return _dispatcher_of(kernel, is_checked=True, is_for_python=True)(*arguments, **keywords)


def interpreted(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function` as Python runs it, with integers that wrap in silence, as compiled ones do."""

    def run(*arguments: Any, **keywords: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*arguments, **keywords)

    return run


def _dispatcher_of(kernel: Kernel, is_checked: bool, is_for_python: bool) -> Any:
    key = is_checked, is_for_python
    if key not in kernel.dispatchers:
        # A wrapper for Python takes longer to compile than most kernels do.
        bare = {"no_cpython_wrapper": not is_for_python, "no_cfunc_wrapper": True}
        function = copy_of(kernel.function)
        kernel.dispatchers[key] = _dispatcher(function, is_checked, forceinline=True, **bare)
    return kernel.dispatchers[key]


def copy_of(function: Any, **constants: Any) -> FunctionType:
    """`function` with other values for some globals, in a module that any process can import."""
    namespace = function.__globals__ | constants if constants else function.__globals__
    defaults, closure = function.__defaults__, function.__closure__
    copy = FunctionType(function.__code__, namespace, function.__name__, defaults, closure)
    copy.__kwdefaults__, copy.__module__ = function.__kwdefaults__, __name__
    return copy


def forget_code(callee: Any) -> None:
    """Drop the machine code of `callee`, which holds the old values of its globals."""
    if is_jitted(callee):
        callee.recompile()
    else:
        callee.dispatchers.clear()


@contextmanager
def compiling_afresh(callees: Sequence[Any], tag: str) -> Iterator[None]:
    """Keep outside code that is not inlined from being confused with its namesakes.

    Numba reuses what it compiled for an overload, and the linker takes the first symbol of a name,
    which an earlier process may have given to other code.
    """
    for template in _outside_templates(_registry_size()):
        template._impl_cache.clear()
    functions = [each.py_func for each in callees if is_jitted(each)]
    names = [(function.__module__, function.__qualname__) for function in functions]
    for function in functions:
        function.__module__, function.__qualname__ = __name__, f"{function.__qualname__}_{tag}"
    try:
        yield
    finally:
        for function, name in zip(functions, names, strict=True):
            function.__module__, function.__qualname__ = name


def overloads_of(function: FunctionType) -> list[Any]:
    """The outside functions that say what `function` means in compiled code."""
    templates = _outside_templates(_registry_size())
    return [each._overload_func for each in templates if each.key is function]


def has_outside_overloads() -> bool:
    """Whether outside code has taught Numba a function or a method, which any kernel might use."""
    return bool(_outside_templates(_registry_size()))


def _registry_size() -> int:
    return len(builtin_registry.functions) + len(builtin_registry.attributes)


@functools.lru_cache(maxsize=1)
def _outside_templates(registry_size: int) -> list[Any]:
    def is_outside(template: Any) -> bool:
        author = getattr(template, "_overload_func", None)
        if getattr(author, "__name__", "") == "ov_wrap":  # made by register_jitable
            author = template.key
        known = ("numba", "numpy", *sys.stdlib_module_names, *OWN_PACKAGES)
        module = getattr(author, "__module__", None)  # None for those that Numba generates
        return module is not None and package_of(module) not in known

    return list(filter(is_outside, [*builtin_registry.functions, *builtin_registry.attributes]))


@functools.cache
def target() -> tuple[Any, ...]:
    """What decides machine code, apart from the kernels: versions, the processor, and this file."""
    versions = sys.version, numba.__version__, llvmlite.__version__, np.__version__
    processor = cpu_target.target_context.codegen().magic_tuple()
    return *versions, *processor, config.BOUNDSCHECK, repr(config.OPT), Path(__file__).read_bytes()


def draws_unseeded(compiled: Any) -> bool:
    """Whether it calls `np.random` or `random`, whose compiled generators no seed reaches."""
    return "_random_state" in compiled.library.get_llvm_str()


def to_bytes(compiled: Any) -> bytes | None:
    """Its machine code, unless that holds addresses within this process."""
    if compiled.lifted or compiled.library.has_dynamic_globals:
        return None
    return dumps(compiled._reduce())


def from_bytes(code: bytes) -> CompileResult:
    """The inverse of `to_bytes`."""
    with numba.core.compiler_lock.global_compiler_lock:
        cpu_target.target_context.refresh()
        return CompileResult._rebuild(cpu_target.target_context, *pickle.loads(code))


def row_of(stack: Any, n: int) -> Any:
    """Row n of each array in `stack`, a tuple that may hold tuples. Numbers stay as they are."""
    if isinstance(stack, tuple):
        return tuple.__new__(type(stack), (row_of(part, n) for part in stack))
    return stack[n] if isinstance(stack, np.ndarray) else stack


@type_callable(row_of)
def _type_row_of(context: Any) -> Any:
    return lambda stack, n: _type_of_row(stack)


def members_of(kind: Any) -> list[Any]:
    """The types in a tuple's type."""
    return list(kind)


def _type_of_row(kind: Any) -> Any:
    if isinstance(kind, types.BaseTuple):
        rows = [_type_of_row(part) for part in members_of(kind)]
        return types.BaseTuple.from_types(rows, getattr(kind, "instance_class", None))
    if isinstance(kind, types.Array):
        return kind.dtype if kind.ndim == 1 else kind.copy(ndim=kind.ndim - 1)
    return kind


@lower_builtin(row_of, types.BaseTuple, types.Integer)
def _lower_row_of(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    n = context.cast(builder, arguments[1], signature.args[1], types.uintp)

    def row(kind: Any, value: Any) -> Any:
        if isinstance(kind, types.BaseTuple):
            rows = [
                row(part, builder.extract_value(value, i))
                for i, part in enumerate(members_of(kind))
            ]
            return context.make_tuple(builder, _type_of_row(kind), rows)
        if isinstance(kind, types.Array):
            getitem = context.get_function(operator.getitem, _type_of_row(kind)(kind, types.uintp))
            return getitem(builder, [value, n])
        return value

    return row(signature.args[0], arguments[0])


def pack(buffer: Any, values: Any) -> None:
    """Write the machine form of `values`, which points into their arrays, into `buffer`."""
    raise NotImplementedError("Only compiled code packs")


def unpacked(packed: Any, kind: Any) -> Any:
    """The values of the type `kind` that `pack` wrote. When nothing is compiled, they come bare."""
    return packed


def packed_size(kind: Any) -> int:
    """The bytes that `pack` writes for values of this type."""
    context = cpu_target.target_context
    return context.get_abi_sizeof(context.get_data_type(kind))


type_callable(pack)(lambda context: lambda buffer, values: types.none)
type_callable(unpacked)(lambda context: lambda packed, kind: kind.instance_type)


def _pointer(context: Any, builder: Any, buffer_type: Any, buffer: Any, kind: Any) -> Any:
    data = context.make_array(buffer_type)(context, builder, buffer).data
    return builder.bitcast(data, context.get_data_type(kind).as_pointer())


@lower_builtin(pack, types.Array, types.BaseTuple)
def _lower_pack(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = _pointer(context, builder, signature.args[0], arguments[0], signature.args[1])
    context.pack_value(builder, signature.args[1], arguments[1], pointer)
    return context.get_dummy_value()


@lower_builtin(unpacked, types.Array, types.TypeRef)
def _lower_unpacked(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    pointer = _pointer(context, builder, signature.args[0], arguments[0], signature.return_type)
    return context.unpack_value(builder, signature.return_type, pointer)


def lowest_bit(bits: np.uint64) -> int:
    """The place of the lowest one in `bits`."""
    return (int(bits) & -int(bits)).bit_length() - 1


@overload(lowest_bit, jit_options={"forceinline": True}, strict=False)
def _lowest_bit(bits: Any) -> Any:
    return lambda bits: np.int64(trailing_zeros(bits))  # type: ignore[call-arg]


def as_number(value: Any) -> float:
    """`value` as a float, or NaN if it is no single number: so that is no failure to compile."""
    return float(value) if isinstance(value, numbers.Real | np.bool_) else np.nan


@overload(as_number, jit_options={"forceinline": True}, strict=False)
def _as_number(value: Any) -> Any:
    given = value.type if isinstance(value, types.Optional) else value
    is_number = isinstance(given, types.Integer | types.Float | types.Boolean)
    return (lambda value: 1.0 * value) if is_number else (lambda value: np.nan)
