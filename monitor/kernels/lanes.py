"""Vectors for kernels: 64 bytes of numbers that are worked on at once, as one number is.

numba vectorises simple loops by itself, but cannot keep sums in registers across loops, or turn comparisons into
bits. LLVM maps these vectors onto whatever the processor has: one register of AVX-512, two of AVX2, four of NEON.

Arithmetic, comparisons, `min` and `max` work lane by lane. A plain number on the right counts for every lane.
No index is checked.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

LANES = 16
"""Of 32 bits. There are half as many of 64."""

Lanes = Any
_Function = Callable[..., Any]


class _LanesType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"{count} x {dtype}")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, lanes: _LanesType) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), lanes.count))


def _full(dtype: Any) -> _LanesType:
    return _LanesType(dtype, 32 * LANES // dtype.bitwidth)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    """An LLVM intrinsic. `{}` in its name stands for the type of the vector that it takes last."""
    vector = next(each.type for each in reversed(arguments) if isinstance(each.type, ir.VectorType))
    name = name.format(f"v{vector.count}{vector.element.intrinsic_name}")
    signature = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), arguments)


def _shuffle(builder: Any, first: Any, second: Any, order: Sequence[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(cgutils.int32_t, len(order))(list(order)))


def _spread(context: Any, builder: Any, value: Any, kind: Any, lanes: _LanesType) -> Any:
    if isinstance(kind, _LanesType):
        return value
    empty = context.get_value_type(lanes)(ir.Undefined)
    one = builder.insert_element(empty, context.cast(builder, value, kind, lanes.dtype), cgutils.int32_t(0))
    return _shuffle(builder, one, empty, [0] * lanes.count)


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array, index = signature.args[:2]
    if array.layout != "C":
        raise TypeError(f"lanes need a C-contiguous array, not {array}")
    pairs = [(arguments[1], index)]
    if isinstance(index, types.containers.BaseTuple):
        pairs = list(zip(cgutils.unpack_tuple(builder, arguments[1]), index, strict=True))
    indices = [context.cast(builder, value, kind, types.intp) for value, kind in pairs]
    view = context.make_array(array)(context, builder, arguments[0])
    item = cgutils.get_item_pointer(context, builder, array, view, indices)
    return builder.bitcast(item, context.get_value_type(_full(array.dtype)).as_pointer())


def _load(_typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return _full(array.dtype)(array, index), emit


def _load_first(_typing: Any, array: Any, index: Any, _count: Any) -> Any:
    lanes = _full(array.dtype)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, numbers = context.get_value_type(lanes), _LanesType(types.int64, lanes.count)
        limit = _spread(context, builder, arguments[2], types.int64, numbers)
        wanted = builder.icmp_signed("<", limit.type(list(range(lanes.count))), limit)
        address = _address(context, builder, signature, arguments)
        return _call(builder, "masked.load.{}.p0", vector, address, cgutils.int32_t(1), wanted, vector(None))

    return lanes(array, index, types.int64), emit


def _store(_typing: Any, array: Any, index: Any, _lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=1)

    return types.void(array, index, _full(array.dtype)), emit


def _filled(_typing: Any, number: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _spread(context, builder, arguments[0], number, signature.return_type)

    return _full(number)(number), emit


def _where(_typing: Any, mask: Any, chosen: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.select(arguments[0], arguments[1], _spread(context, builder, arguments[2], other, chosen))

    return chosen(mask, chosen, other), emit


def _straddling(_typing: Any, low: Any, _high: Any, _shifts: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return _call(builder, "fshr.{}", arguments[0].type, arguments[1], arguments[0], arguments[2])

    return low(low, low, low), emit


def _popcount(_typing: Any, bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        if isinstance(bits, _LanesType):
            return _call(builder, "ctpop.{}", arguments[0].type, arguments[0])
        return builder.ctpop(arguments[0])

    return (bits(bits) if isinstance(bits, _LanesType) else types.int64(types.uint64)), emit


def _count_in_bytes(builder: Any, vector: Any, kind: Any) -> Any:
    in_bytes = ir.VectorType(cgutils.int8_t, 4 * LANES)
    return builder.bitcast(_call(builder, "ctpop.{}", in_bytes, builder.bitcast(vector, in_bytes)), kind)


def _first_bit(_typing: Any, _bits: Any) -> Any:
    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.int64), emit


def _unary(result: Callable[[_LanesType], Any], make: Callable[[Any, Any, Any], Any]) -> _Function:
    """`make` gets the builder, the vector and LLVM's type for the result."""

    def typed(_typing: Any, lanes: _LanesType) -> Any:
        def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return make(builder, arguments[0], context.get_value_type(signature.return_type))

        return result(lanes)(lanes), emit

    function: _Function = intrinsic(typed)
    return function


def _each(name: str) -> _Function:
    return _unary(lambda lanes: lanes, lambda builder, vector, kind: _call(builder, name + ".{}", kind, vector))


def _reduction(of_floats: str, of_integers: str) -> _Function:
    def make(builder: Any, vector: Any, kind: Any) -> Any:
        name = of_integers if isinstance(kind, ir.IntType) else of_floats
        return _call(builder, f"vector.reduce.{name}.{{}}", kind, *[kind(0)] * (name == "fadd"), vector)

    return _unary(lambda lanes: lanes.dtype, make)


def _picker(start: int) -> Callable[[Lanes, Lanes], Lanes]:
    def typed(_typing: Any, first: Any, _second: Any) -> Any:
        def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
            return _shuffle(builder, arguments[0], arguments[1], range(start, 2 * first.count, 2))

        return first(first, first), emit

    function: _Function = intrinsic(typed)
    return function


def _operation(functions: Sequence[_Function], make: Callable[[Any, bool, Any, Any], Any], compares: bool) -> None:
    def result(left: Any, right: Any) -> _LanesType | None:
        if isinstance(left, _LanesType) and (right == left or isinstance(right, types.Number)):
            return _LanesType(types.boolean, left.count) if compares else left
        return None

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        right = _spread(context, builder, arguments[1], signature.args[1], signature.args[0])
        return make(builder, isinstance(signature.args[0].dtype, types.Float), arguments[0], right)

    for function in functions:
        type_callable(function)(lambda _context: result)
        lower_builtin(function, _LanesType, _LanesType)(emit)
        lower_builtin(function, _LanesType, types.Number)(emit)


def _arithmetic(name: str, of_floats: str, of_integers: str) -> None:
    def make(builder: Any, floats: bool, left: Any, right: Any) -> Any:
        return getattr(builder, of_floats if floats else of_integers)(left, right)

    _operation([getattr(operator, f"__{name}__"), getattr(operator, f"__i{name}__")], make, compares=False)


def _comparison(function: _Function, sign: str, chooser: _Function | None = None) -> None:
    def compare(builder: Any, floats: bool, left: Any, right: Any) -> Any:
        return (builder.fcmp_ordered if floats else builder.icmp_signed)(sign, left, right)

    def choose(builder: Any, floats: bool, left: Any, right: Any) -> Any:
        return builder.select(compare(builder, floats, left, right), left, right)

    _operation([function], compare, compares=True)
    _operation([chooser] if chooser else [], choose, compares=False)


_arithmetic("add", "fadd", "add")
_arithmetic("sub", "fsub", "sub")
_arithmetic("mul", "fmul", "mul")
_arithmetic("truediv", "fdiv", "")
_arithmetic("and", "", "and_")
_arithmetic("or", "", "or_")
_arithmetic("xor", "", "xor")
_arithmetic("lshift", "", "shl")
_arithmetic("rshift", "", "lshr")
_comparison(operator.lt, "<", min)
_comparison(operator.gt, ">", max)
_comparison(operator.eq, "==")

load: Callable[[Any, Any], Lanes] = intrinsic(_load)
"""The numbers of an array from an index on, in the order in which they lie in memory."""
load_first: Callable[[Any, Any, int], Lanes] = intrinsic(_load_first)
"""The same, but only so many are read, and the other lanes are zero."""
store: Callable[[Any, Any, Lanes], None] = intrinsic(_store)
filled: Callable[[Any], Lanes] = intrinsic(_filled)
"""One number in every lane."""
where: Callable[[Lanes, Lanes, Any], Lanes] = intrinsic(_where)
popcount: Callable[[Any], Any] = intrinsic(_popcount)
"""The number of bits set in each lane, or in one integer."""
byte_popcounts = _unary(lambda lanes: lanes, _count_in_bytes)
"""The same for each byte. AVX2 and NEON count that way, and adding a lane's bytes up takes them as long again."""
straddling: Callable[[Lanes, Lanes, Lanes], Lanes] = intrinsic(_straddling)
"""The bits of a low and a high integer in a row, from so many bits into the low one on."""
evens, odds = _picker(0), _picker(1)
"""Every other lane of two vectors in a row."""
backwards = _unary(
    lambda lanes: lanes, lambda builder, vector, kind: _shuffle(builder, vector, vector, range(kind.count)[::-1])
)

magnitudes, roots = _each("fabs"), _each("sqrt")
total, lowest, highest = _reduction("fadd", "add"), _reduction("fmin", "smin"), _reduction("fmax", "smax")

as_bits = _unary(
    lambda _: types.int64,
    lambda builder, mask, kind: builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), kind),
)
"""A comparison's results as one integer, with the first lane in the lowest bit."""
first_bit: Callable[[int], int] = intrinsic(_first_bit)
"""The number of an integer's lowest bit that is set."""
as_floats = _unary(
    lambda lanes: _full(types.float32 if lanes.count == LANES else types.float64),
    lambda builder, vector, kind: builder.sitofp(vector, kind),
)
as_integers = _unary(lambda _: _full(types.int32), lambda builder, vector, kind: builder.fptosi(vector, kind))
"""Rounded towards zero."""
bit_patterns = _unary(lambda _: _full(types.int32), lambda builder, vector, kind: builder.bitcast(vector, kind))
"""The same 64 bytes, as integers of 32 bits."""
