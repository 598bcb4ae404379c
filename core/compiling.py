"""Compiling inner loops with Numba."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, TypeVar, cast

import numba
import numba.core.config
from numba.core import types
from numba.core.registry import CPUDispatcher

from .compiling_ahead import Compilers, KernelVariant
from .kernel_cache import KernelCache
from .kernel_parts import PartCompiler

Loop = TypeVar("Loop", bound=Callable[..., Any])


def kernel(**options: Any) -> Callable[[Loop], Loop]:
    """Decorator that compiles a loop to run without the GIL. `options` are `numba.njit`'s.

    A kernel that Python calls needs a line in app/kernels.txt, or it is not compiled ahead.
    """

    def compile_loop(loop: Loop) -> Loop:
        is_off = cast(Any, numba.core.config).DISABLE_JIT
        return loop if is_off else cast(Loop, Kernel(loop, options))

    return compile_loop


class Kernel(CPUDispatcher):
    """Numba's callable. Its code is stored, and comes from the `Compilers` while there are any."""

    def __init__(self, loop: Callable[..., Any], options: dict[str, Any]) -> None:
        # Each wrapper that is left out, for a caller in C or in Python, is less to compile.
        self._options = {"nogil": True, "no_cfunc_wrapper": True, **options}
        super().__init__(loop, locals={}, targetoptions={"nopython": True, **self._options})
        self._cache = self._stored = KernelCache(loop)

    def variant(self, argument_types: Iterable[Any]) -> KernelVariant:
        signature = ", ".join(map(_type_text, argument_types))
        return KernelVariant(self.py_func.__module__, self.py_func.__name__, signature)

    def compile(self, sig: Any) -> Any:
        # Ahead of Numba's lock, so that other threads can load their kernels during the wait.
        if (compilers := Compilers.active) and not self._stored.holds(sig, self.targetctx):
            compilers.wait_for(self.variant(sig))
        return super().compile(sig)

    @cached_property
    def _as_callee(self) -> Any:
        options = {"no_cpython_wrapper": True, "pipeline_class": PartCompiler, **self._options}
        return numba.njit(**options)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        """What another kernel calls. It becomes part of that one's code, and is not stored."""
        return types.Dispatcher(self._as_callee)


def _type_text(numba_type: Any) -> str:
    """A type as Numba's signatures write it, in short.

    >>> _type_text(types.float32[:, ::1]), _type_text(types.UniTuple(types.int64, 2))
    ('f4[:,::1]', 'UniTuple(i8,2)')
    """
    if isinstance(numba_type, types.Array):
        item, axes, layout = _type_text(numba_type.dtype), numba_type.ndim, numba_type.layout
        if axes and layout == "C" and numba_type.mutable:
            return f"{item}[{':,' * (axes - 1)}::1]"
        return f"Array({item},{axes},'{layout}',readonly={not numba_type.mutable})"
    if isinstance(numba_type, types.UniTuple):
        return f"UniTuple({_type_text(numba_type.dtype)},{numba_type.count})"
    if isinstance(numba_type, types.Tuple):
        return f"Tuple([{','.join(map(_type_text, numba_type.types))}])"
    if isinstance(numba_type, types.Integer | types.Float):
        return f"{numba_type.name[0]}{cast(Any, numba_type).bitwidth // 8}"
    return "b1" if numba_type == types.boolean else str(numba_type)
