"""Named operations on vectors, for use inside kernels.

A vector has any number of lanes. LLVM splits it into the registers that the processor has, so one source serves AVX2,
AVX-512 and NEON, and a wide vector is a way to unroll a loop. `+ - * & ^ >>` work lane by lane, and `> <=` give
masks. An index counts elements from the start of a C-ordered array, whatever its shape, and is not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

INT32 = ir.IntType(32)
CPU_FEATURES = set((get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES).split(","))
REGISTER_BYTES = 64 if "+avx512bw" in CPU_FEATURES else 32  # NEON takes two registers for these


class Vector(types.Type):
    """The numba type of a vector of `lanes` elements."""

    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")

    @property
    def is_float(self) -> bool:
        """Whether the elements are floating-point numbers."""
        return isinstance(self.dtype, types.Float)

    @property
    def is_signed(self) -> bool:
        """Whether integer elements widen with their sign. A mask does, so that true becomes all ones."""
        return self.dtype == types.boolean or self.dtype.signed


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


def operation(result: Callable[..., Any]) -> Callable[[Callable[..., Any]], Any]:
    """Turn `emit(code, *values)` into a function for kernels. `result` gives its type from those of the arguments."""

    def register(emit: Callable[..., Any]) -> Any:
        def typer(_: Any, *kinds: Any) -> Any:
            def generate(context: Any, builder: Any, signature: Any, packed: Any) -> Any:
                builder.function.attributes.alignstack = 32  # or half of the spilled vectors straddle cache lines
                builder.function.attributes.add("nounwind")  # llvmlite writes no alignment without another attribute
                code = Code(context, builder, kinds, signature.return_type)
                return emit(code, *cgutils.unpack_tuple(builder, packed[0])) or context.get_dummy_value()

            return result(*kinds)(types.StarArgTuple.from_types(kinds)), generate

        typer.__name__, typer.__doc__ = emit.__name__, emit.__doc__
        return intrinsic(prefer_literal=True)(typer)

    return register


class Code:
    """What an operation needs to emit LLVM instructions. `kinds` holds the numba types of its arguments."""

    def __init__(self, context: Any, builder: Any, kinds: Any, result: Any) -> None:
        self.context, self.builder, self.kinds, self.result = context, builder, kinds, result

    def pointer(self, argument: int, array: Any, index: Any, lanes: int) -> Any:
        """Emit a pointer to the `lanes` elements from `array[index]`. The array is the argument number `argument`."""
        data = self.context.make_array(self.kinds[argument])(self.context, self.builder, array).data
        element = self.context.get_data_type(self.kinds[argument].dtype)
        return self.builder.bitcast(self.builder.gep(data, [index]), ir.VectorType(element, lanes).as_pointer())

    def item(self, argument: int, array: Any, index: Any) -> Any:
        """Emit the load of the single element `array[index]`."""
        return self.builder.extract_element(self.builder.load(self.pointer(argument, array, index, 1)), INT32(0))

    def shuffle(self, a: Any, b: Any, lanes: Any) -> Any:
        """Emit the vector of these lanes of `a` and `b`. Those of `b` count on from the last of `a`."""
        order = [int(lane) for lane in lanes]
        return self.builder.shuffle_vector(a, b, ir.Constant(ir.VectorType(INT32, len(order)), order))

    def splat(self, value: Any, lanes: int) -> Any:
        """Emit a vector with the value in every lane."""
        single = self.builder.insert_element(ir.Constant(ir.VectorType(value.type, 1), None), value, INT32(0))
        return self.shuffle(single, single, [0] * lanes)

    def call(self, name: str, *values: Any, result: Any = None) -> Any:
        """Emit a call of one of LLVM's own functions, which are named after the vector type that they return."""
        vector = result or values[0].type
        signature = ir.FunctionType(vector, [value.type for value in values])
        name = f"llvm.{name}.v{vector.count}{vector.element.intrinsic_name}"
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), values)

    def compare(self, symbol: str, a: Any, b: Any) -> Any:
        """Emit the mask of a comparison such as "<", in the way that suits the type of the first argument."""
        if self.kinds[0].is_float:
            return self.builder.fcmp_ordered(symbol, a, b)
        return (self.builder.icmp_signed if self.kinds[0].is_signed else self.builder.icmp_unsigned)(symbol, a, b)


def _first(vector: Any, *_: Any) -> Any:
    return vector


def nothing(*_: Any) -> Any:
    """Give the result type of an operation that returns nothing."""
    return types.void


def _lanes(count: Any) -> int:
    if not isinstance(count, types.IntegerLiteral):
        raise TypeError("the number of lanes must be a constant")
    return count.literal_value


def _define_operator(function: Any, emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def typer(a: Any, b: Any) -> Any:
        if isinstance(a, Vector) and a == b:
            return Vector(types.boolean, a.lanes) if gives_mask else a
        return None

    type_callable(function)(lambda _: typer)
    lower_builtin(function, Vector, Vector)(
        lambda context, builder, signature, values: emit(Code(context, builder, signature.args, None), *values)
    )


def _instruction(name: str) -> Callable[..., Any]:
    return lambda code, a, b: getattr(code.builder, f"f{name}" if code.kinds[0].is_float else name)(a, b)


for _name in "add", "sub", "mul", "and_", "xor":
    _define_operator(getattr(operator, _name), _instruction(_name))
    _define_operator(getattr(operator, f"i{_name.rstrip('_')}"), _instruction(_name))
_define_operator(operator.rshift, _instruction("lshr"))  # which fills with zeros, whatever the sign
for _function, _symbol in (operator.gt, ">"), (operator.le, "<="):
    _define_operator(_function, lambda code, a, b, symbol=_symbol: code.compare(symbol, a, b), gives_mask=True)


@operation(lambda array, index, lanes: Vector(array.dtype, _lanes(lanes)))
def load(code: Code, array: Any, index: Any, _: Any) -> Any:
    """load(array, index, lanes) is the vector array[index : index + lanes]."""
    return code.builder.load(code.pointer(0, array, index, code.result.lanes), align=1)


@operation(lambda array, index, count, lanes: Vector(array.dtype, _lanes(lanes)))
def load_some(code: Code, array: Any, index: Any, count: Any, _: Any) -> Any:
    """load_some(array, index, count, lanes) is like `load`, but the lanes from `count` on are 0 and are not read."""
    builder, lanes = code.builder, code.result.lanes
    counts = code.splat(builder.trunc(count, INT32), lanes)
    wanted = builder.icmp_signed("<", ir.Constant(counts.type, list(range(lanes))), counts)
    zeros = ir.Constant(code.context.get_value_type(code.result), None)
    return code.call("masked.load", code.pointer(0, array, index, lanes), INT32(1), wanted, zeros, result=zeros.type)


@operation(nothing)
def store(code: Code, array: Any, index: Any, vector: Any) -> None:
    """Set array[index : index + lanes] to the vector."""
    code.builder.store(vector, code.pointer(0, array, index, vector.type.count), align=1)


@operation(lambda value, lanes: Vector(types.unliteral(value), _lanes(lanes)))
def splat(code: Code, value: Any, _: Any) -> Any:
    """splat(value, lanes) is the vector with the value in every lane."""
    return code.splat(value, code.result.lanes)


@operation(lambda *values: Vector(values[0], len(values)))
def pack(code: Code, *values: Any) -> Any:
    """Return the vector of these numbers, which are of one type."""
    vector = ir.Constant(code.context.get_value_type(code.result), None)
    for lane, value in enumerate(values):
        vector = code.builder.insert_element(vector, value, INT32(lane))
    return vector


@operation(lambda vector: types.UniTuple(vector.dtype, vector.lanes))
def unpack(code: Code, vector: Any) -> Any:
    """Return the tuple of a vector's lanes."""
    lanes = [code.builder.extract_element(vector, INT32(lane)) for lane in range(vector.type.count)]
    return code.context.make_tuple(code.builder, code.result, lanes)


@operation(lambda vector, dtype: Vector(dtype.instance_type, vector.lanes))
def reinterpret(code: Code, vector: Any, _: Any) -> Any:
    """reinterpret(vector, dtype) has the same bits, as elements of another type of the same size."""
    return code.builder.bitcast(vector, code.context.get_value_type(code.result))


@operation(lambda vector: Vector(types.int32, vector.lanes // 4))
def as_words(code: Code, vector: Any) -> Any:
    """Return a vector of bytes as int32 lanes of four bytes each, with the first in the lowest bits."""
    return code.builder.bitcast(vector, code.context.get_value_type(code.result))


@operation(lambda vector, dtype: Vector(dtype.instance_type, vector.lanes))
def convert(code: Code, vector: Any, _: Any) -> Any:
    """convert(vector, dtype) turns integers into floats or wider integers, and a mask into 0 or all ones."""
    source, target = code.kinds[0], code.context.get_value_type(code.result)
    if source.is_float:
        return vector
    widen = code.builder.sext if source.is_signed else code.builder.zext
    if code.result.is_float:
        return code.builder.sitofp(widen(vector, ir.VectorType(INT32, source.lanes)), target)
    return widen(vector, target)


@operation(lambda vector: Vector(types.int32, vector.lanes))
def truncate(code: Code, vector: Any) -> Any:
    """Round float lanes towards zero. They must fit in int32."""
    return code.builder.fptosi(vector, code.context.get_value_type(code.result))


@operation(lambda vector, array: Vector(array.dtype, vector.lanes))
def narrow_for(code: Code, vector: Any, _: Any) -> Any:
    """narrow_for(vector, array) keeps as many low bits of each lane as an element of the array has."""
    return code.builder.trunc(vector, code.context.get_value_type(code.result))


@operation(_first)
def minimum(code: Code, a: Any, b: Any) -> Any:
    """Return the lesser of each lane, and `a` where either is NaN."""
    return code.builder.select(code.compare("<", b, a), b, a)


@operation(_first)
def maximum(code: Code, a: Any, b: Any) -> Any:
    """Return the greater of each lane, and `a` where either is NaN."""
    return code.builder.select(code.compare(">", b, a), b, a)


@operation(_first)
def multiply_add(code: Code, a: Any, b: Any, c: Any) -> Any:
    """Return a * b + c, rounded only once where the processor can."""
    return code.call("fmuladd", a, b, c)


@operation(_first)
def high_product(code: Code, a: Any, b: Any) -> Any:
    """Return a * b >> 16 for lanes of uint16."""
    builder, wide = code.builder, ir.VectorType(INT32, a.type.count)
    product = builder.mul(builder.zext(a, wide), builder.zext(b, wide))
    return builder.trunc(builder.lshr(product, ir.Constant(wide, [16] * wide.count)), a.type)


@operation(_first)
def square_root(code: Code, vector: Any) -> Any:
    """Return the square root of each lane."""
    return code.call("sqrt", vector)


@operation(_first)
def count_ones(code: Code, vector: Any) -> Any:
    """Return the number of set bits in each lane."""
    return code.call("ctpop", vector)


@operation(_first)
def push_bit(code: Code, bits: Any, mask: Any) -> Any:
    """Shift each byte right by one, and put the mask's lane in its top bit. It holds for up to 8 pushes from 0.

    That is the rounded average (bits + 255 mask + 1) >> 1, which is one instruction.
    """
    builder, wide = code.builder, ir.VectorType(ir.IntType(16), bits.type.count)
    one = ir.Constant(wide, [1] * wide.count)
    total = builder.add(builder.zext(bits, wide), builder.zext(builder.sext(mask, bits.type), wide))
    return builder.trunc(builder.lshr(builder.add(total, one), one), bits.type)


@operation(lambda mask: types.uint64)
def mask_bits(code: Code, mask: Any) -> Any:
    """Return the integer whose bit k is lane k of the mask."""
    return code.builder.zext(code.builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


@operation(lambda bits, like: like)
def spread_bits(code: Code, bits: Any, like: Any) -> Any:
    """Return a vector of the type of `like`, with all ones in lane k if bit k is set. It has 8, 16, 32 or 64 lanes."""
    builder, lanes = code.builder, like.type.count
    mask = builder.bitcast(builder.trunc(bits, ir.IntType(lanes)), ir.VectorType(ir.IntType(1), lanes))
    return builder.sext(mask, like.type)


@operation(lambda bits: types.int64)
def count_bits(code: Code, bits: Any) -> Any:
    """Return the number of set bits in a 64-bit integer."""
    return code.builder.ctpop(bits)


@operation(lambda bits: types.int64)
def lowest_bit(code: Code, bits: Any) -> Any:
    """Return the index of the lowest set bit of a 64-bit integer, which must not be 0."""
    return code.builder.cttz(bits, ir.IntType(1)(True))


@operation(lambda bits: types.int64)
def highest_bit(code: Code, bits: Any) -> Any:
    """Return the index of the highest set bit of a 64-bit integer, which must not be 0."""
    return code.builder.xor(code.builder.ctlz(bits, ir.IntType(1)(True)), bits.type(63))


def _fold(code: Code, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    while (half := vector.type.count // 2) > 0:
        vector = combine(*(code.shuffle(vector, vector, range(start, start + half)) for start in (0, half)))
    return code.builder.extract_element(vector, INT32(0))


@operation(lambda vector: vector.dtype)
def total(code: Code, vector: Any) -> Any:
    """Return the sum of float lanes. Halves are added until one lane is left, in the same order on any processor."""
    return _fold(code, vector, code.builder.fadd)


@operation(lambda vector, *_: Vector(vector.dtype, 4))
def totals(code: Code, *vectors: Any) -> Any:
    """totals(a, b, c, d) holds the `total` of each, to the last bit, in a third of the instructions."""
    run = vectors[0].type.count  # lanes that still belong to one of the four
    while run > 1:
        pairs = [vectors[k : k + 2] for k in range(0, len(vectors), 2)]
        lower = [lane for lane in range(len(pairs[0]) * vectors[0].type.count) if lane % run < run // 2]
        halves = lower, [lane + run // 2 for lane in lower]
        vectors = tuple(code.builder.fadd(*(code.shuffle(two[0], two[-1], half) for half in halves)) for two in pairs)
        run //= 2
    return vectors[0]


@operation(lambda array, offsets: Vector(types.uint64, offsets.lanes))
def gather_words(code: Code, array: Any, offsets: Any) -> Any:
    """Return the 8 bytes from each offset in a uint8 array, with the first in the lowest bits."""
    builder, words = code.builder, ir.Constant(code.context.get_value_type(code.result), None)
    for lane in map(INT32, range(code.result.lanes)):
        eight = builder.load(code.pointer(0, array, builder.extract_element(offsets, lane), 8), align=1)
        words = builder.insert_element(words, builder.bitcast(eight, ir.IntType(64)), lane)
    return words


@operation(lambda vector: vector.dtype)
def greatest(code: Code, vector: Any) -> Any:
    """Return the greatest of the lanes."""
    return _fold(code, vector, lambda a, b: code.builder.select(code.compare(">", b, a), b, a))


def picking(*lanes: int) -> Any:
    """Make an operation that takes these lanes of two vectors. Those of the second count on from the first's."""
    return operation(lambda a, b: Vector(a.dtype, len(lanes)))(lambda code, a, b: code.shuffle(a, b, lanes))
