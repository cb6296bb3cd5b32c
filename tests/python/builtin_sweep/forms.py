"""How to call each builtin on a tensor of a given shape. The declarations supply the types."""

from dataclasses import dataclass, field

import numpy as np


@dataclass
class Data:
    """An operand of the swept type, or else of `element`. `domain` names a set of values."""

    shape: tuple
    domain: str = "any"
    element: str | None = None


@dataclass
class Ints:
    """An operand of indices or sizes. It is tried in each declared type, constant and not."""

    values: object
    is_constant: bool = False


@dataclass
class Weights:
    """A constant of each declared type, with one scale and with one for each index of `axis`."""

    shape: tuple
    axis: int | None = None


@dataclass
class Bias:
    size: int


SAME, DECLARED = "same", "declared"


@dataclass
class Form:
    """A result has the swept type (SAME), each declared one, or the one that is named."""

    label: str
    operands: list  # None leaves one out.
    attrs: dict = field(default_factory=dict)
    results: tuple = (SAME,)


FORMS = {}
# They have state, regions or random results, or are rare. Other tests run them in LiteRT.
NOT_SWEPT = """
    assign_variable basic_lstm bidirectional_sequence_lstm call_once control_node custom custom_tf
    densify hashtable hashtable_find hashtable_import hashtable_size if lstm multinomial no_value
    pseudo_const pseudo_qconst random_standard_normal random_uniform read_variable svdf
    unidirectional_sequence_lstm unidirectional_sequence_rnn var_handle while yield
    bidirectional_sequence_rnn rnn rng_bit_generator reduce_window embedding_lookup_sparse
    hashtable_lookup lsh_projection skip_gram stablehlo_add stablehlo_and stablehlo_maximum
    stablehlo_minimum stablehlo_multiply stablehlo_shift_left
""".split()
# Their kernels compute something else than the tf ops that they are raised to.
UNLIKE_TENSORFLOW = ["floor_div", "non_max_suppression_v4", "non_max_suppression_v5"]
# LiteRT or XNNPACK may fail on these if an open dimension of an operand or a result turns out to be
# 0 (docs/formats.md).
NEVER_EMPTY = """
    average_pool_2d batch_matmul depth_to_space depthwise_conv_2d fully_connected gather_nd
    l2_pool_2d log_softmax max_pool_2d mean mirror_pad reverse_sequence reverse_v2 softmax
    space_to_depth strided_slice sum transpose_conv unpack
""".split()
ACTIVATION = "fused_activation_function"
ACTIVATIONS = ["NONE", "RELU", "RELU6", "RELU_N1_TO_1", "TANH"]


def forms_of(names, ranks=range(8)):
    """Registers a generator of forms, which takes the op's name and a shape of those ranks."""

    def register(generate):
        for name in names.split():
            FORMS[name] = lambda shape, name=name: (
                generate(name, shape) if len(shape) in ranks else ()
            )
        return generate

    return register


def axes_of(rank):
    return {"first": 0, "last": rank - 1, "negative": -1, "most negative": -rank}.items()


def replaced(shape, axis, size):
    return tuple(size if i == axis % len(shape) else dim for i, dim in enumerate(shape))


def cycled(shape, count):
    """Indices below `count`, with repeats."""
    return (np.arange(int(np.prod(shape))) * 5 // 2 % max(count, 1)).reshape(shape)


@forms_of("""abs ceil cos elu exp floor hard_swish logical_not logistic neg relu relu6 relu_0_to_1
    relu_n1_to_1 round sign sin square tanh zeros_like log sqrt rsqrt""")
def unary(name, shape):
    domain = {
        "log": "positive",
        "sqrt": "positive",
        "rsqrt": "positive",
        "sin": "angle",
        "cos": "angle",
    }
    yield Form("plain", [Data(shape, domain.get(name, "any"))])


@forms_of("leaky_relu")
def leaky_relu(_, shape):
    for alpha in (0.2, 0.0, -0.5, 3.0):
        yield Form(f"alpha {alpha}", [Data(shape)], {"alpha": alpha})


@forms_of("gelu")
def gelu(_, shape):
    for approximate in (False, True):
        yield Form(f"approximate {approximate}", [Data(shape)], {"approximate": approximate})


@forms_of("softmax log_softmax l2_normalization", range(1, 8))
def rows(name, shape):
    attrs = {"softmax": {"beta": 1.0}, "l2_normalization": {ACTIVATION: "NONE"}}.get(name, {})
    yield Form("plain", [Data(shape)], attrs)
    yield Form("long rows", [Data(replaced(shape, -1, 400))], attrs)
    if name == "softmax":
        yield Form("beta", [Data(shape)], {"beta": 0.3})
        yield Form("negative beta", [Data(shape)], {"beta": -2.0})
    if name == "l2_normalization":
        yield Form("relu", [Data(shape)], {ACTIVATION: "RELU"})


@forms_of("cast quantize dequantize shape rank where")
def conversion(name, shape):
    yield Form("plain", [Data(shape, "convertible" if name == "cast" else "any")], {}, [DECLARED])


@forms_of("bitcast")
def bitcast(_, shape):
    for element in ("ui8", "i16"):
        yield Form(element, [Data((*shape, 2))], {}, [element])


@forms_of("complex_abs real imag")
def complex_part(_, shape):
    for element in ("f32", "f64"):
        yield Form(element, [Data(shape)], {}, [element])


@forms_of("bucketize")
def bucketize(_, shape):
    yield Form("plain", [Data(shape)], {"boundaries": [-2.5, 0.0, 0.0, 1.0, 3.5]}, [DECLARED])


@forms_of("fake_quant")
def fake_quant(_, shape):
    for bits, is_narrow in ((8, False), (4, True)):
        attrs = {"min": -1.1, "max": 2.3, "num_bits": bits, "narrow_range": is_narrow}
        yield Form(f"{bits} bits", [Data(shape)], attrs)


def broadcasts(shape):
    yield "same", shape, shape
    if shape:
        yield "by a scalar", shape, ()
        yield "of a scalar", (), shape
        yield "by a row", shape, shape[-1:]
        odd, even = ([1 if i % 2 == side else d for i, d in enumerate(shape)] for side in (0, 1))
        yield "crossed", tuple(odd), tuple(even)


@forms_of("""add sub mul div floor_div floor_mod pow maximum minimum squared_difference bitwise_xor
    right_shift atan2 logical_and logical_or prelu equal not_equal greater greater_equal less
    less_equal""")
def binary(name, shape):
    first = "base" if name == "pow" else "any"
    second = {"pow": "exponent", "right_shift": "distance"}.get(name, "any")
    second = "divisor" if "div" in name or "mod" in name else second
    results = ["i1" if any(word in name for word in ("equal", "greater", "less")) else SAME]
    fuses = name in ("add", "sub", "mul", "div")
    for label, a, b in broadcasts(shape):
        attrs = {ACTIVATION: "NONE"} if fuses else {}
        if name == "prelu" and a != shape:
            continue
        yield Form(label, [Data(a, first), Data(b, second)], attrs, results)
    for activation in ACTIVATIONS[1:] if fuses else []:
        yield Form(activation, [Data(shape), Data(shape, second)], {ACTIVATION: activation})


@forms_of("add_n")
def add_n(_, shape):
    for count in (1, 3):
        yield Form(f"of {count}", [Data(shape)] * count)


@forms_of("select select_v2")
def select(name, shape):
    pairs = [("same", shape, shape), ("scalar", (), shape), ("rows", shape[:1], shape)]
    for label, a, b in pairs if name == "select" else broadcasts(shape):
        yield Form(label, [Data(a, element="i1"), Data(shape), Data(b)])


@forms_of("mean sum reduce_max reduce_min reduce_prod reduce_all reduce_any")
def reduction(name, shape):
    rank = len(shape)
    choices = {"all": range(rank), "none": [], "scalar": 0, "last": [-1]} if rank else {"none": []}
    if rank > 2:
        choices |= {"inner": [1, 2], "apart": [-1, 0]}
    for label, axes in choices.items():
        for keeps in (False, True):
            yield Form(f"{label}, keep {keeps}", [Data(shape), Ints(axes)], {"keep_dims": keeps})
    if rank and name != "reduce_prod":
        yield Form("long", [Data(replaced(shape, -1, 300)), Ints([-1])], {"keep_dims": False})


@forms_of("arg_max arg_min", range(1, 8))
def arg_extreme(_, shape):
    for label, axis in axes_of(len(shape)):
        if shape[axis]:
            yield Form(label, [Data(shape), Ints(axis)], {}, [DECLARED])
    yield Form("long", [Data(replaced(shape, -1, 70)), Ints(-1)], {}, [DECLARED])


@forms_of("cumsum", range(1, 8))
def cumsum(_, shape):
    for index, (label, axis) in enumerate(axes_of(len(shape))):
        attrs = {"exclusive": index % 2 == 1, "reverse": index > 1}
        yield Form(label, [Data(shape), Ints(axis)], attrs)


@forms_of("segment_sum", range(1, 8))
def segment_sum(_, shape):
    for label, step, start in (("dense", 1, 0), ("gaps", 2, 0), ("late", 1, 1)):
        yield Form(label, [Data(shape), Ints(np.arange(shape[0]) * step + start)])


@forms_of(" ".join(f"unsorted_segment_{k}" for k in ("max", "min", "prod", "sum")), range(1, 8))
def unsorted_segment(_, shape):
    yield Form("rows", [Data(shape), Ints(cycled(shape[:1], 3)), Ints(4)])
    yield Form("elements", [Data(shape), Ints(cycled(shape, 3)), Ints(3)])
    yield Form("dropped", [Data(shape), Ints(cycled(shape[:2], 3) - 1), Ints(2)])
    yield Form("one id", [Data(shape), Ints(1), Ints(2)])


@forms_of("topk_v2", range(1, 8))
def top_k(_, shape):
    for label, size, k in (("none", 3, 0), ("one", 3, 1), ("all", 5, 5), ("long", 50, 9)):
        yield Form(label, [Data(replaced(shape, -1, size)), Ints(k)], {}, [SAME, DECLARED])


@forms_of("unique", [1])
def unique(_, shape):
    yield Form("plain", [Data((shape[0] * 9,))], {}, [SAME, DECLARED])


@forms_of("rfft2d", range(2, 8))
def rfft2d(_, shape):
    for lengths in ([4, 8], [1, 2], [2, 1], [1, 1], [3, 4]):
        operand = Ints(lengths, is_constant=lengths not in ([4, 8], [1, 2]))
        yield Form(str(lengths), [Data(shape), operand], {}, [DECLARED])


@forms_of("broadcast_args")
def broadcast_args(_, shape):
    for label, a, b in broadcasts(shape):
        yield Form(label, [Ints(a), Ints(b)], {}, [DECLARED])


@forms_of("range", [0])
def number_range(_, shape):
    yield Form("up", [Data((), "-3.7"), Data((), "9"), Data((), "2.1")])
    yield Form("down", [Data((), "9"), Data((), "-3"), Data((), "-2")])
    yield Form("empty", [Data((), "2"), Data((), "2"), Data((), "1")])
    yield Form("long", [Data((), "0"), Data((), "30000"), Data((), "1.1")])


@forms_of("fill")
def fill(_, shape):
    yield Form("plain", [Ints(shape), Data(())])


@forms_of("one_hot")
def one_hot(_, shape):
    for label, axis, depth in (("last", -1, 3), ("first", 0, 3), ("no depth", -1, 0)):
        operands = [Ints(cycled(shape, 5) - 1), Ints(depth), Data(()), Data(())]
        yield Form(label, operands, {"axis": axis})


@forms_of("reshape")
def reshape(_, shape):
    yield Form("reversed", [Data(shape), Ints((*shape[::-1], 1))])
    yield Form("flat", [Data(shape), Ints([-1])])
    if not shape:
        yield Form("to a scalar", [Data((1, 1)), Ints([])])


@forms_of("expand_dims")
def expand_dims(_, shape):
    for label, axis in axes_of(len(shape) + 1):
        yield Form(label, [Data(shape), Ints(axis)])


@forms_of("squeeze")
def squeeze(_, shape):
    for dims in ([], [0], [-1], [0, -1]):
        yield Form(str(dims), [Data((1, *shape, 1))], {"squeeze_dims": dims})


@forms_of("transpose")
def transpose(_, shape):
    axes = list(range(len(shape)))
    yield Form("reversed", [Data(shape), Ints(axes[::-1])])
    yield Form("rolled", [Data(shape), Ints(axes[1:] + axes[:1])])
    yield Form("negative", [Data(shape), Ints([-1 - axis for axis in axes])])


@forms_of("broadcast_to")
def broadcast_to(_, shape):
    for label, a, b in broadcasts(shape):
        yield Form(label, [Data(min(a, b, key=len)), Ints(shape)])


@forms_of("tile")
def tile(_, shape):
    yield Form("plain", [Data(shape), Ints([2 - i % 2 for i in range(len(shape))])])
    yield Form("by 0", [Data(shape), Ints([i % 2 for i in range(len(shape))])])


@forms_of("reverse_v2")
def reverse(_, shape):
    rank = len(shape)
    choices = {"none": [], "all": range(rank)} | {label: [axis] for label, axis in axes_of(rank)}
    if rank > 2:
        choices |= {"around": [-1, 0], "apart": [0, 2], "down": [2, 1], "mixed": [rank - 2, -1]}
    for label, axes in choices.items() if rank else [("none", [])]:
        yield Form(label, [Data(shape), Ints(axes)])


@forms_of("reverse_sequence", range(2, 8))
def reverse_sequence(_, shape):
    for batch, sequence in ((0, 1), (len(shape) - 1, 0)):
        lengths = Ints(cycled((shape[batch],), shape[sequence] + 1))
        attrs = {"batch_dim": batch, "seq_dim": sequence}
        yield Form(f"along {sequence}", [Data(shape), lengths], attrs)


@forms_of("slice")
def plain_slice(_, shape):
    begin = [dim // 2 for dim in shape]
    yield Form("inside", [Data(shape), Ints(begin), Ints([min(dim, 1) for dim in shape])])
    yield Form("to the end", [Data(shape), Ints(begin), Ints([-1] * len(shape))])
    yield Form("nothing", [Data(shape), Ints(shape), Ints([0] * len(shape))])


@forms_of("strided_slice", range(1, 8))
def strided_slice(_, shape):
    def form(label, begin, end, strides, /, offset=False, **masks):
        names = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
        attrs = {f"{name}_mask": masks.get(name, 0) for name in names} | {"offset": offset}
        return Form(label, [Data(shape), Ints(begin), Ints(end), Ints(strides)], attrs)

    rank = len(shape)
    yield form("past the ends", [-9] * rank, [9] * rank, [2] * rank)
    yield form("backwards", [9] * rank, [-9] * rank, [-1] * rank)
    yield form("masked", [0] * rank, [0] * rank, [-2] * rank, begin=127, end=127)
    yield form("nothing", [1] * rank, [0] * rank, [1] * rank)
    yield form("short", [1], [9], [1])
    yield form("offset", [0] * rank, [min(dim, 1) for dim in shape], [1] * rank, offset=True)
    yield form("new axes", [0, 1, 0], [0, 9, 0], [1, 1, 1], new_axis=5)
    yield form("ellipsis, new axis", [0, 0, 1], [0, 0, 9], [1, 1, 1], ellipsis=1, new_axis=2)
    if shape[0]:
        yield form("masked index", [-1], [0], [1], begin=1, shrink_axis=1)
        yield form("shrunk", [-1], [0], [1], shrink_axis=1)
        yield form("new axis, shrunk", [0, 0], [0, 1], [1, 1], new_axis=1, shrink_axis=2)
    if shape[-1]:
        yield form("ellipsis, shrunk", [0, -1], [0, 0], [1, 1], ellipsis=1, shrink_axis=2)


@forms_of("dynamic_update_slice")
def update_slice(_, shape):
    update = Data(tuple((dim + 1) // 2 for dim in shape))
    for label, start in (("inside", 1), ("below", -5), ("above", 9)):
        yield Form(label, [Data(shape), update, Ints([start] * len(shape))])


@forms_of("pad padv2 mirror_pad")
def pad(name, shape):
    def pairs(widths):
        return Ints(np.array(widths, int).reshape(-1, 2))

    if name == "mirror_pad":
        for mode, edge in (("REFLECT", 1), ("SYMMETRIC", 0)):
            widths = pairs([[max(dim - edge, 0), min(dim // 2, 1)] for dim in shape])
            yield Form(mode, [Data(shape), widths], {"mode": f"#tfl<mirror_pad_attr {mode}>"})
        return
    value = [Data(())] if name == "padv2" else []
    yield Form("all", [Data(shape), pairs([[i % 2, 1 - i % 2] for i in range(len(shape))]), *value])
    if len(shape) == 4:
        yield Form("image", [Data(shape), pairs([0, 0, 1, 2, 2, 0, 0, 0]), *value])


@forms_of("dilate", range(1, 8))
def dilate(_, shape):
    steps = Ints([2 - i % 2 for i in range(len(shape))], is_constant=True)
    if all(shape):
        yield Form("plain", [Data(shape), steps, Data(())])


@forms_of("space_to_batch_nd batch_to_space_nd", range(2, 6))
def batch_blocks(name, shape):
    for count in {max(len(shape) - 2, 1), 1}:
        edges = [[dim % 2, 2 * (name == "space_to_batch_nd")] for dim in shape[1 : 1 + count]]
        batch = shape[0] * (2**count if name == "batch_to_space_nd" else 1)
        yield Form(f"{count} axes", [Data((batch, *shape[1:])), Ints([2] * count), Ints(edges)])


@forms_of("space_to_depth depth_to_space", [4])
def depth_blocks(_, shape):
    yield Form("plain", [Data(tuple(np.multiply(shape, [1, 2, 2, 4])))], {"block_size": 2})


@forms_of("matrix_diag", range(1, 8))
def matrix_diag(_, shape):
    yield Form("plain", [Data(shape)])


@forms_of("matrix_set_diag", range(2, 8))
def matrix_set_diag(_, shape):
    yield Form("plain", [Data(shape), Data((*shape[:-2], min(shape[-2:])))])


@forms_of("concatenation", range(1, 8))
def concatenation(_, shape):
    for label, axis in axes_of(len(shape)):
        parts = [Data(shape), Data(replaced(shape, axis, 1)), Data(replaced(shape, axis, 0))]
        yield Form(label, parts[: 2 + (axis < 0)], {"axis": axis, ACTIVATION: "NONE"})
    yield Form("of one", [Data(shape)], {"axis": 0, ACTIVATION: "NONE"})
    yield Form("relu", [Data(shape)] * 2, {"axis": 0, ACTIVATION: "RELU"})


@forms_of("pack")
def pack(_, shape):
    for label, axis in axes_of(len(shape) + 1):
        yield Form(label, [Data(shape)] * 3, {"axis": axis, "values_count": 3})


@forms_of("unpack", range(1, 8))
def unpack(_, shape):
    for label, axis in axes_of(len(shape)):
        if shape[axis]:
            yield Form(
                label, [Data(shape)], {"axis": axis, "num": shape[axis]}, [SAME] * shape[axis]
            )


@forms_of("split split_v", range(1, 8))
def split(name, shape):
    for label, axis in axes_of(len(shape)):
        data = Data(replaced(shape, axis, 3 * shape[axis]))
        sizes = Ints([shape[axis], -1, 0] if axis < 0 else [shape[axis]] * 3)
        operands = [Ints(axis), data] if name == "split" else [data, sizes, Ints(axis)]
        yield Form(label, operands, {"num_splits": 3}, [SAME] * 3)


@forms_of("gather", range(1, 8))
def gather(_, shape):
    def form(label, indices, axis, batch_dims=0):
        indices = Ints(cycled(indices if shape[axis] else (*indices, 0), shape[axis]))
        return Form(label, [Data(shape), indices], {"axis": axis, "batch_dims": batch_dims})

    for label, axis in axes_of(len(shape)):
        yield form(label, (4,), axis)
    yield form("scalar", (), 0)
    yield form("matrix", (2, 2), -1)
    yield form("nothing", (0,), 0)
    if len(shape) > 1:
        yield form("batched", (shape[0], 2), -1, 1)
        yield form("negative batch", (shape[0], 2), 1, -1 if shape[1] else 1)


@forms_of("gather_nd scatter_nd", range(1, 8))
def indexed(name, shape):
    for label, lead, depth in [
        ("rows", (3,), 1),
        ("elements", (2, 2), len(shape)),
        ("one", (), len(shape)),
        ("nothing", (0,), 1),
        ("whole", (2,), 0),
    ]:
        lead = lead if all(shape[:depth]) else (0,)
        indices = Ints(cycled((*lead, depth), 7) % np.maximum(shape[:depth], 1))
        if name == "gather_nd":
            yield Form(label, [Data(shape), indices])
        else:
            yield Form(label, [indices, Data(lead + shape[depth:]), Ints(shape)])


@forms_of("embedding_lookup", range(2, 8))
def embedding_lookup(_, shape):
    for count in (4, 0) if all(shape) else ():
        rows = Ints(cycled((count,), shape[0]))
        yield Form(f"{count} weights", [rows, Weights(shape, 0)], {}, ["f32"])
        yield Form(f"{count} rows", [rows, Data(shape)])


@forms_of("sparse_to_dense", range(1, 8))
def sparse_to_dense(_, shape):
    corners = np.array([[0] * len(shape), np.subtract(shape, 1)])[: 2 * all(shape)]
    yield Form("values", [Ints(corners), Ints(shape), Data((len(corners),)), Data(())])
    yield Form("one value", [Ints(corners), Ints(shape), Data(()), Data(())])
    yield Form("nothing", [Ints(corners[:0]), Ints(shape), Data((0,)), Data(())])
    if len(shape) == 1:
        yield Form("vector", [Ints(corners[:, 0]), Ints(shape), Data((len(corners),)), Data(())])


def windows(axes, dilates=True):
    """The attributes of a sliding window, each with a label."""
    for padding, stride, dilation, activation in [
        ("SAME", 1, 1, "NONE"),
        ("SAME", 2, 1, "RELU"),
        ("VALID", 3, 1, "RELU6"),
        ("SAME", 5, 1, "RELU_N1_TO_1"),
        ("VALID", 1, 1, "TANH"),
        ("VALID", 1, 2, "NONE"),
        ("SAME", 1, 3, "NONE"),
    ]:
        attrs = {"padding": padding, ACTIVATION: activation}
        attrs |= {f"stride_{axis}": max(stride - i, 1) for i, axis in enumerate(axes)}
        attrs |= {f"dilation_{axis}_factor": dilation for axis in axes if dilates}
        if dilates or dilation == 1:
            yield f"{padding} {stride} {dilation} {activation}", attrs


def image(shape, channels):
    return (shape[0], *(dim + 4 for dim in shape[1:-1]), channels)


@forms_of("conv_2d depthwise_conv_2d", [4])
def convolution(name, shape):
    x = Data(image(shape, 4))
    for index, (label, attrs) in enumerate(windows("hw")):
        weights = Weights((6, 3, 2, 4), 0)
        if name == "depthwise_conv_2d":
            attrs["depth_multiplier"] = 1 + index % 2
            weights = Weights((1, 3, 2, 4 + index % 2 * 4), 3)
        bias = Bias(weights.shape[weights.axis])
        yield Form(label, [x, weights, bias], attrs, [DECLARED])
        if not index:
            yield Form("no bias", [x, weights, None], attrs, [DECLARED])
            yield Form("computed filter", [x, Data(weights.shape), bias], attrs, [DECLARED])
        if index < 2 and name == "conv_2d":
            yield Form(f"groups {label}", [x, Weights((6, 3, 2, 2), 0), bias], attrs, [DECLARED])
            yield Form(f"1x1 {label}", [x, Weights((6, 1, 1, 4), 0), bias], attrs, [DECLARED])


@forms_of("conv_3d", [5])
def convolution_3d(_, shape):
    for index, (label, attrs) in enumerate(windows("dhw")):
        bias = Bias(3) if index % 2 else None
        yield Form(label, [Data(image(shape, 2)), Weights((2, 3, 2, 2, 3)), bias], attrs)


@forms_of("transpose_conv conv_3d_transpose", [4, 5])
def transposed_convolution(name, shape):
    is_3d, window = name == "conv_3d_transpose", (3, 2, 2)[: len(shape) - 2]
    if is_3d != (len(shape) == 5):
        return
    weights = Weights((*window, 3, 2)) if is_3d else Weights((3, *window, 2), 0)
    output = image(shape, 3)
    for index, (label, attrs) in enumerate(windows("dhw" if is_3d else "hw", is_3d)):
        reach = np.subtract(window, 1) * attrs.get("dilation_h_factor", 1)
        strides = [attrs[f"stride_{axis}"] for axis in "dhw"[-len(window) :]]
        sizes = -(-(output[1:-1] - reach * (attrs["padding"] == "VALID")) // strides)
        x = Data((shape[0], *sizes, 2))
        yield Form(label, [Ints(output), weights, x, Bias(3) if index % 2 else None], attrs)


@forms_of("average_pool_2d max_pool_2d l2_pool_2d", [4])
def pool(_, shape):
    for label, attrs in windows("hw", False):
        for height, width in ((3, 2), (1, 1), (20, 20)):
            if height < 20 or attrs["padding"] == "SAME":
                window = {"filter_height": height, "filter_width": width}
                yield Form(f"{label} {height}", [Data(image(shape, shape[3]))], attrs | window)


@forms_of("fully_connected", range(1, 8))
def dense(_, shape):
    def form(label, weights, bias, activation="NONE", keeps=True, **more):
        attrs = {ACTIVATION: activation, "weights_format": "DEFAULT", "keep_num_dims": keeps}
        x = Data(replaced(shape, -1, weights.shape[1]))
        return Form(label, [x, weights, bias], attrs | more, [DECLARED])

    for activation in ACTIVATIONS:
        yield form(activation, Weights((5, 7), 0), Bias(5), activation)
    yield form("matrix", Weights((8, 40), 0), None, keeps=False)
    yield form("asymmetric", Weights((8, 40), 0), Bias(8), asymmetric_quantize_inputs=True)
    yield form("computed filter", Data((5, max(shape[-1], 1))), None)


@forms_of("batch_matmul", range(2, 8))
def batch_matmul(_, shape):
    *batch, rows, depth = shape
    for index, (label, a, b) in enumerate(broadcasts(tuple(batch))):
        for adj_x, adj_y in ((False, False), (index % 2 == 0, True)):
            x, y = (*a, *(rows, depth)[:: 1 - 2 * adj_x]), (*b, *(depth, 4)[:: 1 - 2 * adj_y])
            attrs = {"adj_x": adj_x, "adj_y": adj_y}
            yield Form(f"{label} {adj_y}", [Data(x), Data(y)], attrs, [DECLARED])
    for label, lead in (("weights", ()), ("batched weights", batch)) if all(shape) else ():
        weights = Weights((*lead, depth, 4), len(lead) + 1)
        yield Form(label, [Data(shape), weights], {"asymmetric_quantize_inputs": True}, [DECLARED])


@forms_of("local_response_normalization", [4])
def response_normalization(_, shape):
    for radius, beta in ((2, 0.75), (0, 0.5), (9, 1.0)):
        attrs = {"radius": radius, "bias": 1.5, "alpha": 0.3, "beta": beta}
        yield Form(f"radius {radius}", [Data(replaced(shape, -1, 6))], attrs)


@forms_of("resize_bilinear resize_nearest_neighbor", [4])
def resize(_, shape):
    for size in ([1, 1], [3, 4], [14, 12], [29, 41]) if all(shape[1:]) else ():
        for mode in ("legacy", "align_corners", "half_pixel_centers"):
            attrs = {name: name == mode for name in ("align_corners", "half_pixel_centers")}
            yield Form(f"{size} {mode}", [Data(image(shape, 2)), Ints(size)], attrs)


@forms_of("non_max_suppression_v4 non_max_suppression_v5", [1])
def suppression(name, shape):
    count = 6 * shape[0]
    for boxes in ("boxes", "any"):
        for overlap, sigma in (("0.3", "0"), ("0", "0"), ("1", "0"), ("0.3", "0.5")):
            scores = "positive" if sigma == "0" else "distinct"
            operands = [Data((count, 4), boxes), Data((count,), scores), Ints(9)]
            operands += [Data((), overlap), Data((), "0.5")]
            label = f"{boxes} {overlap} {sigma}"
            if name.endswith("v5"):
                yield Form(label, [*operands, Data((), sigma)], {}, ["i32", "f32", "i32"])
            elif sigma == "0":
                yield Form(label, operands, {}, ["i32", "i32"])
