"""The rarer builtins and the custom ops that stock LiteRT runs, and external buffers."""

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.compiled_model import CompiledModel
from ai_edge_litert.interpreter import Interpreter, OpResolverType
from builtin_models import (
    Tensor,
    add_subgraph,
    constant,
    empty_model,
    one_builtin,
    packed,
    result,
    run_in_litert,
)
from flatbuffers import flexbuffers

f16, f32, f64, i8, u8, i16, i32, i64 = (np.dtype(t).type for t in "f2 f4 f8 i1 u1 i2 i4 i8".split())
RELU, TANH = 1, 4


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def normal(rng):
    return lambda *shape, scale=1.0: f32(rng.normal(size=shape) * scale)


def assert_same(got, expected, within):
    for name, wanted in expected.items():
        if wanted.dtype.kind in "OS":
            assert got[name].tolist() == wanted.tolist()
        elif within:
            tolerance = within * abs(f64(wanted)).max()
            np.testing.assert_allclose(got[name], wanted, rtol=0, atol=tolerance, strict=True)
        else:
            np.testing.assert_array_equal(got[name], wanted, strict=True)


@pytest.fixture
def agrees(trestle):
    """Checks one operator against LiteRT, and then the file that `convert` makes of it in LiteRT.

    `within` is a share of the largest value. `written` picks from a result what LiteRT sets.
    """

    def check(*arguments, within=0, xnnpack=False, written=lambda y: y, **fields):
        content, inputs = one_builtin(*arguments, **fields)
        (path := trestle.folder / "op.tflite").write_bytes(content)
        kernels = [OpResolverType.AUTO] if xnnpack else []
        expected = written(run_in_litert(content, inputs, *kernels))
        assert_same(written(trestle.run(path, inputs)), expected, within)
        trestle(
            "convert",
            path,
            "-o",
            again := trestle.folder / "again.tflite",
            "-i",
            trestle.folder / "in0.npz",
        )
        assert_same(written(run_in_litert(again.read_bytes(), inputs, *kernels)), expected, within)
        return expected["y0"]

    return check


def refusal(trestle, *arguments, **fields):
    content, inputs = one_builtin(*arguments, **fields)
    (path := trestle.folder / "op.tflite").write_bytes(content)
    np.savez(trestle.folder / "in.npz", **inputs)
    return trestle.refuses("run", path, "-i", trestle.folder / "in.npz")


def like(x):
    return result(x.dtype, x.shape)


def flex(**options):
    return bytes(flexbuffers.Dumps(options))


def test_a_refusal_names_the_op(trestle, normal):
    x = normal(3)
    assert "tfl.custom 'Mine'" in refusal(trestle, "Mine", [x], [like(x)])
    for target in ("graphdef", "stablehlo", "mlrt"):
        flags = ["--to", target, "-o", trestle.folder / "converted"]
        assert "custom op 'Mine'" in trestle.refuses(
            "convert", trestle.folder / "op.tflite", *flags
        )
    for name in ("STABLEHLO_LOGISTIC", "STABLEHLO_TRANSPOSE", "STABLEHLO_CBRT", "CALL"):
        assert f"unsupported op: {name}" in refusal(trestle, name, [x], [like(x)])
    assert "STABLEHLO_PAD" in refusal(trestle, "STABLEHLO_PAD", [x], [like(x)], "StablehloPad")
    rotation = "aeq.hadamard_rotation"
    assert rotation in refusal(trestle, rotation, [x], [like(x)], flex(hadamard_size=3))


# StableHLO.


@pytest.mark.parametrize("quantization", [(), (0.05, 3)])
def test_a_composite_runs_its_decomposition(agrees, normal, quantization):
    x = Tensor(i8(normal(3, 4, scale=30)) if quantization else normal(3, 4), *quantization)
    y = result(x.array.dtype, (3, 4), *quantization)
    fields = {
        "name": "my.op",
        "decompositionSubgraphIndex": 1,
        "compositeAttributes": list(flex(a=1)),
    }
    agrees(
        "STABLEHLO_COMPOSITE", [x], [y], "StableHLOComposite", bodies=[("RELU", [x], [y])], **fields
    )


def test_a_branch_takes_quantized_tensors(agrees):
    x, y = Tensor(i8([-100, 5, 60]), 0.05, 3), result(i8, 3, 0.05, 3)
    bodies = [("RELU", [x], [y]), ("ABS", [x], [y])]
    for condition in (True, False):
        agrees(
            "IF",
            [np.array([condition]), x],
            [y],
            "If",
            bodies=bodies,
            thenSubgraphIndex=1,
            elseSubgraphIndex=2,
        )


def test_a_composite_that_calls_itself_is_refused(trestle, normal):
    x = normal(3)
    assert refusal(trestle, "STABLEHLO_COMPOSITE", [x], [like(x)], "StableHLOComposite")


@pytest.mark.parametrize("index", [0, 1, 2, 3, -1])
def test_case(agrees, normal, index):
    x = normal(5)
    bodies = [(name, [x], [like(x)]) for name in ("NEG", "ABS", "FLOOR")]
    agrees(
        "STABLEHLO_CASE",
        [i32(index), x],
        [like(x)],
        "StablehloCase",
        bodies=bodies,
        branchSubgraphIndices=[1, 2, 3],
    )


@pytest.mark.parametrize("name", ["ADD", "MULTIPLY", "MAXIMUM", "MINIMUM"])
@pytest.mark.parametrize("dtype", [f32, f64, f16, i8, i64, np.uint32])
def test_arithmetic(agrees, name, dtype):
    values = [1, 7, 100, 0] + ([np.nan, np.inf, -0.3] if np.dtype(dtype).kind == "f" else [])
    x, y = map(np.ascontiguousarray, np.meshgrid(dtype(values), dtype(values)))
    agrees("STABLEHLO_" + name, [x, y], [like(x)])


@pytest.mark.parametrize("dtype", [i8, i16, i32])
def test_bits(agrees, dtype):
    x, y = dtype([-7, 1, 100, 33]), dtype([1, 6, 3, 0])
    agrees("STABLEHLO_AND", [x, y], [like(x)])
    agrees("STABLEHLO_SHIFT_LEFT", [x, y], [like(x)])


def test_pad(agrees, normal):
    fields = {"edgePaddingLow": [1, -1], "edgePaddingHigh": [2, 0], "interiorPadding": [1, 2]}
    agrees(
        "STABLEHLO_PAD", [normal(3, 4), f32([7])], [result(f32, (8, 9))], "StablehloPad", **fields
    )


def test_gather(agrees, normal):
    starts = i32([[[0, 0], [1, 0], [2, 1]], [[0, 1], [1, 1], [0, 9]]])
    fields = {"offsetDims": [2, 3], "collapsedSliceDims": [0], "startIndexMap": [1, 0]}
    y = result(f32, (2, 3, 2, 2))
    agrees(
        "STABLEHLO_GATHER",
        [normal(3, 4, 2), starts],
        [y],
        "StablehloGather",
        indexVectorDim=2,
        sliceSizes=[1, 2, 2],
        **fields,
    )


SCALAR = f32(0)


@pytest.mark.parametrize("combiner", ["ADD", "MULTIPLY", "MAXIMUM", None])
def test_scatter(agrees, trestle, normal, combiner):
    x, starts = normal(3, 4, 2), i64([[[0, 2], [1, 0], [2, 1]], [[0, 1], [1, 0], [0, 9]]])
    fields = {"updateWindowDims": [2, 3], "insertedWindowDims": [0], "indexVectorDim": 2}
    fields |= {"scatterDimsToOperandDims": [1, 0], "updateComputationSubgraphIndex": 1}
    model, operands = empty_model(), [x, starts, normal(2, 3, 2, 2)]
    inputs = add_subgraph(
        model, "STABLEHLO_SCATTER", operands, [like(x)], "StablehloScatter", **fields
    )
    add_subgraph(model, f"STABLEHLO_{combiner or 'ADD'}", [SCALAR, SCALAR], [like(SCALAR)])
    if not combiner:
        model.subgraphs[1].operators, model.subgraphs[1].outputs = [], [1]
    (path := trestle.folder / "scatter.tflite").write_bytes(packed(model))
    assert_same(trestle.run(path, inputs), run_in_litert(packed(model), inputs), 1e-6)


@pytest.mark.parametrize(
    ("combiner", "init"), [("STABLEHLO_ADD", 0), ("ADD", 2), ("MAXIMUM", -np.inf), ("MUL", 1)]
)
def test_stablehlo_reduce_window(agrees, normal, combiner, init):
    fields = {"windowDimensions": [2, 3], "windowStrides": [2, 1], "baseDilations": [2, 1]}
    fields |= {"windowDilations": [1, 2], "padding": [1, 0, 2, 1], "bodySubgraphIndex": 1}
    operands, y = [normal(4, 7), constant(f32(init))], result(f32, (4, 6))
    body = (combiner, [SCALAR, SCALAR], [like(SCALAR)])
    agrees(
        "STABLEHLO_REDUCE_WINDOW",
        operands,
        [y],
        "StablehloReduceWindow",
        bodies=[body],
        within=1e-6,
        **fields,
    )


@pytest.mark.parametrize("function", range(1, 7))
def test_reduce_window(agrees, normal, function):
    x, init = (
        (normal(5, 8), f32(0.5))
        if function < 5
        else (normal(5, 8) < 11 - 2 * function, function == 5)
    )
    operands = [x, constant(init), *(constant(i64(v)) for v in ([2, 3], [2, 1], [1, 2]))]
    agrees(
        "REDUCE_WINDOW",
        operands,
        [result(x.dtype, (2, 4))],
        "ReduceWindow",
        reduceFunction=function,
        within=1e-6 * (function < 5),
    )


@pytest.mark.parametrize(("algorithm", "length"), [(0, 3), (1, 2), (1, 3), (2, 2)])
@pytest.mark.parametrize("dtype", [np.uint32, i64])
def test_random_bits(agrees, rng, algorithm, length, dtype):
    state = rng.integers(0, 2**64, length, np.uint64)
    results = [like(state), result(dtype, (3, 5))]
    agrees(
        "STABLEHLO_RNG_BIT_GENERATOR",
        [state],
        results,
        "StablehloRngBitGenerator",
        algorithm=algorithm,
    )


def test_dilate(agrees, normal):
    agrees("DILATE", [normal(3, 1, 4), i32([2, 5, 3]), f32(9)], [result(f32, (5, 1, 10))], "Dilate")


# Recurrent layers.


def state(*shape):
    return Tensor(np.zeros(shape, f32), is_variable=True)


def matrix(normal, is_hybrid, *shape):
    values = normal(*shape, scale=0.4)
    return constant(i8(values.clip(-1, 1) * 127), 1 / 127) if is_hybrid else constant(values)


def rnn_cell(normal, is_hybrid, width=4):
    weights = [matrix(normal, is_hybrid, 5, size) for size in (width, 5)]
    return [*weights, constant(normal(5)), state(2, 5)]


@pytest.mark.parametrize("is_hybrid", [False, True])
def test_rnn(agrees, normal, is_hybrid):
    operands = [normal(2, 4), *rnn_cell(normal, is_hybrid)]
    agrees("RNN", operands, [result(f32, (2, 5))], "RNN", fusedActivationFunction=RELU, within=1e-5)


def two_way_results(time_major, merges):
    shape = (3, 2) if time_major else (2, 3)
    return [result(f32, (*shape, 10))] if merges else [result(f32, (*shape, 5))] * 2


# LiteRT's LSTM loses its state if it merges the outputs of a batch that is not time-major.
TWO_WAY = [
    (False, False, None),
    (True, True, None),
    (False, False, "weights"),
    (True, True, "input"),
]


@pytest.mark.parametrize(("time_major", "merges", "aux"), TWO_WAY)
def test_bidirectional_rnn(agrees, normal, time_major, merges, aux):
    is_hybrid = not merges and not aux  # LiteRT may crash on the other hybrid forms.
    shape = (3, 2, 4) if time_major else (2, 3, 4)
    operands = [normal(*shape), *rnn_cell(normal, is_hybrid), *rnn_cell(normal, is_hybrid)]
    operands += [normal(*shape) if aux else None]
    operands += [matrix(normal, is_hybrid, 5, 4) if aux == "weights" else None for _ in range(2)]
    fields = {"timeMajor": time_major, "mergeOutputs": merges, "fusedActivationFunction": TANH}
    results = two_way_results(time_major, merges)
    agrees(
        "BIDIRECTIONAL_SEQUENCE_RNN",
        operands,
        results,
        "BidirectionalSequenceRNN",
        within=1e-5,
        **fields,
    )


def lstm_cell(normal, recurrent_shape=(5, 5)):
    shapes = [(5, 4)] * 4 + [recurrent_shape] * 4 + [None] * 3 + [(5,)] * 4 + [None] * 2
    return [shape and matrix(normal, False, *shape) for shape in shapes]


@pytest.mark.parametrize(("time_major", "merges", "aux"), TWO_WAY)
def test_bidirectional_lstm(agrees, normal, time_major, merges, aux):
    shape = (3, 2, 4) if time_major else (2, 3, 4)
    operands = [normal(*shape), *lstm_cell(normal), *lstm_cell(normal), *[state(2, 5)] * 4]
    operands += [normal(*shape) if aux else None]
    operands += [matrix(normal, False, 5, 4) if aux == "weights" else None for _ in range(8)]
    fields = {"timeMajor": time_major, "mergeOutputs": merges, "fusedActivationFunction": TANH}
    results = two_way_results(time_major, merges)
    agrees(
        "BIDIRECTIONAL_SEQUENCE_LSTM",
        operands,
        results,
        "BidirectionalSequenceLSTM",
        within=1e-5,
        **fields,
    )


def test_lstm_with_diagonal_recurrence(agrees, normal):
    operands = [normal(2, 3, 4), *lstm_cell(normal, (5,)), state(2, 5), state(2, 5), *[None] * 4]
    fields = {"diagonalRecurrentTensors": True, "fusedActivationFunction": TANH}
    agrees(
        "UNIDIRECTIONAL_SEQUENCE_LSTM",
        operands,
        [result(f32, (2, 3, 5))],
        "UnidirectionalSequenceLSTM",
        within=1e-5,
        **fields,
    )


def test_basic_lstm(agrees, trestle, normal):
    x, weights = normal(2, 4), [constant(normal(20, 9)), constant(normal(20))]
    results = [result(f32, (2, width)) for width in (5, 5, 9, 20)]
    fields = {"kernelType": 1, "fusedActivationFunction": TANH}
    agrees(
        "LSTM", [x, normal(2, 5), *weights, normal(2, 5)], results, "LSTM", within=1e-5, **fields
    )

    agrees("LSTM", [x, state(2, 5), *weights, state(2, 5)], results, "LSTM", within=1e-5, **fields)
    second = trestle.run_calls(trestle.folder / "op.tflite", [(None, {"x0": x})] * 2)[1]
    litert = Interpreter(str(trestle.folder / "again.tflite")).get_signature_runner()
    litert(x0=x)
    assert_same(second, litert(x0=x), 1e-5)


# Features.


def test_hashtable_lookup(agrees, normal):
    ids, keys = i32([1234, -292, -11, 0, 5000]), constant(i32([-11, 0, 1234]))
    agrees("HASHTABLE_LOOKUP", [ids, keys, normal(3, 2)], [result(f32, (5, 2)), result(u8, 5)])
    words = np.array([b"ash", b"elm", b"birch"])
    agrees("HASHTABLE_LOOKUP", [ids, keys, words], [result("S1", 5), result(u8, 5)])


@pytest.mark.parametrize("combiner", range(3))
def test_sparse_embedding_lookup(agrees, normal, combiner):
    indices = i32([[0, 0, 0], [0, 0, 1], [0, 2, 0], [1, 2, 0], [1, 2, 3]])
    operands = [i32([1, 3, 0, 2, 2]), indices, i32([2, 3, 4]), normal(5), constant(normal(4, 3, 2))]
    agrees(
        "EMBEDDING_LOOKUP_SPARSE",
        operands,
        [result(f32, 1)],
        "EmbeddingLookupSparse",
        combiner=combiner,
        within=1e-6,
    )


@pytest.mark.parametrize(("kind", "length"), [(1, 6), (2, 54)])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_lsh_projection(agrees, rng, normal, kind, length, is_weighted):
    operands = [constant(normal(6, 9)), rng.integers(0, 9999, (7, 2), i32)] + [
        normal(7)
    ] * is_weighted
    agrees("LSH_PROJECTION", operands, [result(i32, length)], "LSHProjection", type=kind)


@pytest.mark.parametrize(
    "text", [b"The quick  brown\tfox jumps over it ", b" lost word here", b"two words"]
)
@pytest.mark.parametrize(("size", "skip", "shorter"), [(1, 0, False), (2, 1, True), (3, 2, False)])
def test_skip_gram(agrees, text, size, skip, shorter):
    fields = {"ngramSize": size, "maxSkipSize": skip, "includeAllNgrams": shorter}
    agrees("SKIP_GRAM", [np.array([text])], [result("S1", 1)], "SkipGram", **fields)


# Custom ops.


@pytest.mark.parametrize("is_quantized", [False, True])
@pytest.mark.parametrize(
    ("is_regular", "per_detection", "background", "threshold"),
    [
        (False, 1, 1, 0.0),
        (False, 2, 0, 0.5),
        (False, 1, 1, 63 / 64),
        (True, 1, 1, 0.25),
        (True, 1, 0, 63 / 64),
    ],
)
def test_detection(
    agrees, rng, normal, is_quantized, is_regular, per_detection, background, threshold
):
    count, classes = 90, 19
    anchors = f32(np.hstack([rng.random((count, 2)), rng.uniform(0.1, 0.5, (count, 2))]))
    # Anchors tie, but the classes of one anchor do not, as LiteRT orders those arbitrarily.
    steps = np.stack([rng.permutation(64)[: classes + background] for _ in range(count)])[None]
    operands = [normal(1, count, 6), f32(steps / 64), constant(anchors)]
    if is_quantized:
        operands = [
            Tensor(rng.integers(0, 256, (1, count, 4), u8), 0.02, 120),
            Tensor(u8(steps), 1 / 64),
            constant(u8(anchors * 255), 1 / 255),
        ]
    options = flex(
        max_detections=12, max_classes_per_detection=per_detection, num_classes=classes,
        use_regular_nms=is_regular, detections_per_class=4, nms_score_threshold=threshold,
        nms_iou_threshold=0.3, y_scale=10.0, x_scale=9.0, h_scale=5.0, w_scale=4.0,
    )  # fmt: skip

    def written(y):
        rows = None if is_regular else int(y["y3"][0]) * per_detection
        assert y["y3"][0] > 1 and y["y0"].shape == (1, 12 * per_detection, 4)
        return {name: value[:, :rows] if value.ndim > 1 else value for name, value in y.items()}

    agrees(
        "TFLite_Detection_PostProcess",
        operands,
        [result(f32, ())] * 4,
        options,
        written=written,
        within=1e-6,
    )


@pytest.mark.parametrize(("size", "shape"), [(2, (3, 6)), (16, (2, 3, 32)), (2048, (2, 2048))])
def test_hadamard_rotation(agrees, trestle, rng, normal, size, shape):
    options = flex(hadamard_size=size, random_binary_vector=rng.choice([-1, 1], size).tolist())
    agrees("aeq.hadamard_rotation", [normal(*shape)], [result(f32, shape)], options, within=1e-5)
    converted = trestle("convert", trestle.folder / "op.tflite", "-o", trestle.folder / "op.pb")
    assert ", verified" in converted.stdout


def test_audio_features(agrees, normal):
    options = flex(window_size=100, stride=37, magnitude_squared=True)
    powers = agrees(
        "AudioSpectrogram", [normal(300, 2)], [result(f32, (2, 6, 65))], options, within=1e-6
    )
    # LiteRT cuts the frequencies to integers.
    options = flex(
        lower_frequency_limit=20.9,
        upper_frequency_limit=3500,
        filterbank_channel_count=12,
        dct_coefficient_count=7,
    )
    agrees("Mfcc", [powers, i32([8000])], [result(f32, (2, 6, 7))], options, within=1e-6)


def test_numeric_verify(agrees, trestle):
    arguments = [Tensor(i8([-9, 0, 77]), 0.5, 1), f32([-5.1, 0.2, 38])], [result(f32, 3)]
    agrees("NumericVerify", *arguments, flex(tolerance=2.0, log_if_failed=True))
    strict = flex(tolerance=1.0, log_if_failed=True)
    assert "NumericVerify" in refusal(trestle, "NumericVerify", *arguments, strict)


SAME, VALID = 1, 2


@pytest.mark.parametrize(("padding", "size"), [(SAME, (8, 15)), (VALID, (9, 16))])
def test_transposed_convolution_with_bias(agrees, normal, padding, size):
    operands = [normal(1, 4, 5, 3), constant(normal(2, 3, 4, 3)), constant(normal(2))]
    y, options = result(f32, (1, *size, 2)), i32([padding, 3, 2]).tobytes()
    agrees("Convolution2DTransposeBias", operands, [y], options, xnnpack=True, within=1e-5)


def window(padding):
    return i32([padding, 3, 2, 3, 2, 0, 0, 0, 0, 0]).tobytes()


@pytest.mark.parametrize(("padding", "size"), [(SAME, (3, 3)), (VALID, (2, 2))])
def test_pooling_with_argmax(agrees, rng, padding, size):
    x, y = f32(rng.integers(-9, 0, (2, 5, 7, 3))), result(f32, (2, *size, 3))
    agrees("MaxPoolingWithArgmax2D", [x], [y, y], window(padding), xnnpack=True)


def test_unpooling(agrees, rng, normal):
    places = rng.integers(0, 6, (2, 3, 2, 4), i32).view(f32)
    agrees(
        "MaxUnpooling2D",
        [normal(2, 3, 2, 4), places],
        [result(f32, (2, 6, 6, 4))],
        window(VALID),
        xnnpack=True,
    )


# External buffers.


def with_external_weights(folder, name, offset=64):
    """A model that adds its input to three floats in the file `name`."""
    model, x = empty_model(), f32([1, 2, 3])
    add_subgraph(model, "ADD", [x, x], [like(x)], "Add")
    graph, buffer, group = (
        model.subgraphs[0],
        schema.ExternalBufferT(),
        schema.ExternalBufferGroupT(),
    )
    buffer.id, buffer.group, buffer.offset, buffer.length = 2**31, 0, offset, x.nbytes
    graph.inputs, graph.tensors[1].externalBuffer, group.name = [0], buffer.id, str(name)
    model.externalBuffers, model.externalBufferGroups = [buffer], [group]
    folder.mkdir(exist_ok=True)
    (folder / "model.tflite").write_bytes(packed(model))
    return folder / "model.tflite"


WEIGHTS = bytes(64) + f32([10, 20, 40]).tobytes()


@pytest.mark.parametrize("is_absolute", [False, True])
def test_external_buffers(trestle, tmp_path, is_absolute):
    weights = tmp_path / "my model/weights.bin"
    path = with_external_weights(weights.parent, weights if is_absolute else weights.name)
    weights.write_bytes(WEIGHTS)
    litert = CompiledModel.from_file(str(path))
    inputs, outputs = litert.create_input_buffers(0), litert.create_output_buffers(0)
    inputs[0].write(x := f32([1, 2, 3]))
    litert.run_by_index(0, inputs, outputs)
    expected = {"y0": outputs[0].read(3, f32)}
    assert expected["y0"].tolist() == [11, 22, 43]
    assert_same(trestle.run(path, {"x0": x}), expected, 0)
    assert "overwrite" in trestle.refuses(
        "convert", path, "--to", "tflite", "-o", weights, status=2
    )
    trestle("convert", path, "-o", whole := tmp_path / "whole.tflite")
    assert_same(run_in_litert(whole.read_bytes(), {"x0": x}), expected, 0)


def test_external_buffers_must_lie_in_the_models_folder(trestle, tmp_path):
    folder, outside = tmp_path / "model", tmp_path / "model-weights.bin"
    (folder / ".private").mkdir(parents=True)
    for file in (outside, folder / ".private/key", folder / "weights.bin"):
        file.write_bytes(WEIGHTS)
    (folder / "link").symlink_to(outside)
    for name in (outside, "../model-weights.bin", "link", ".private/key", "missing", ""):
        message = trestle.refuses("inspect", with_external_weights(folder, name))
        assert "missing, hidden, or outside the model's folder" in message
    for offset in (65, 2**64 - 1):
        path = with_external_weights(folder, "weights.bin", offset)
        assert "beyond the end" in trestle.refuses("inspect", path)
