"""Compiling numba kernels, and the processor instructions that numba has no name for."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., Any])


_OPTIONS: dict[str, Any] = {
    "cache": True,
    "nogil": True,
    "fastmath": {"contract", "reassoc", "nsz", "arcp"},
    "error_model": "numpy",
}


def kernel(function: _Function) -> _Function:
    """Compile a function at its first call, and cache it on disk.

    numba notices changes only in the kernel's own file: after editing a kernel that others call, touch their files.
    """
    return cast(_Function, numba.njit(**_OPTIONS)(function))


def lean_kernel(function: _Function) -> _Function:
    """A kernel that makes no array. It counts no references, which costs more than the work in a short loop."""
    return cast(_Function, numba.njit(**_OPTIONS, _nrt=False)(function))


def inlined(function: _Function) -> _Function:
    """A short piece of other kernels, which is compiled with each of them."""
    return cast(_Function, numba.njit(inline="always")(function))


def _prefetch(_typing: Any, array: Any, _row: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        view = context.make_array(array)(context, builder, arguments[0])
        offset = builder.mul(arguments[1], builder.extract_value(view.strides, 0))
        address = builder.gep(builder.bitcast(view.data, cgutils.voidptr_t), [offset])
        signature = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        instruction = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(instruction, [address, *map(cgutils.int32_t, (0, 3, 1))])  # to read, into every cache, as data

    return types.void(array, types.int64), emit


signed = cast(Callable[[Any], int], np.int64)
"""In a kernel: an int64. Mixed with an unsigned integer, it would otherwise become a float."""

prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)
"""In a kernel: start loading a row of an array. A row past the end is harmless."""
