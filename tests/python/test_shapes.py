"""Shape inference against TensorFlow, on random shapes of which random parts are hidden.

What Trestle infers must fit the value that TensorFlow computes. Where nothing is hidden, it must
also know all that TensorFlow's own inference does.
"""

import random
import re

import numpy as np
import pytest

SEEDS = range(4)


def elementwise_and_reductions(tf):
    return [
        ("a b 1, c", tf.add),
        ("a 1 c, b 1", tf.math.squared_difference),
        ("a b, a b, a b", lambda *xs: tf.add_n(xs)),
        ("a 1, b, 1", lambda c, x, y: tf.where(c > 0, x, y)),
        ("a, a b, a b", lambda c, x, y: tf.compat.v1.where(c > 0, x, y)),
        ("a b, b", tf.equal),
        ("a b, b", tf.complex),
        ("a b", lambda x: tf.clip_by_value(x, 0.0, 1.0)),
        ("a b c", lambda x: tf.reduce_sum(x, [0, -1])),
        ("a b c", lambda x: tf.reduce_max(x, 1, keepdims=True)),
        ("a b c", tf.reduce_mean),
        ("a b c", lambda x: tf.reduce_logsumexp(x, -2)),
        ("a b c", lambda x: tf.math.reduce_euclidean_norm(x, 2)),
        ("a b c", lambda x: tf.argmax(x, -2)),
        ("a b", lambda x: tf.cumsum(x, 1)),
        ("a b 7", lambda x: tf.math.top_k(x, 2)),
        ("a b", lambda x: tf.sort(x, 0)),
        ("a b", lambda x: tf.nn.moments(x, [0])),
        ("a b", tf.nn.l2_loss),
        ("4 b", lambda x: tf.math.segment_sum(x, [0, 0, 1, 3])),
        ("4 b", lambda x: tf.math.unsorted_segment_max(x, [2, 0, 1, 3], 6)),
        ("a b", lambda x: tf.sparse.segment_mean(x, [0, 1], [0, 0])),
        ("a b, a c", tf.searchsorted),
        ("a", lambda x: tf.histogram_fixed_width(x, [0.0, 1.0], 7)),
        ("a", lambda x: tf.math.bincount(tf.cast(abs(x), tf.int32))),
        ("a b", lambda x: tf.math.in_top_k(tf.zeros(tf.shape(x)[0], tf.int32), x, 1)),
    ]


def arrays(tf):
    def whole(x):
        return tf.cast(x > 0, tf.int32)

    return [
        ("a b c", lambda x: tf.reshape(x, [tf.shape(x)[0], -1])),
        ("a b 6", lambda x: tf.reshape(x, tf.concat([tf.shape(x)[:-1], [2, 3]], 0))),
        ("a b c", lambda x: tf.reshape(x, [tf.shape(x)[0] * tf.shape(x)[1], tf.shape(x)[2]])),
        ("a b", lambda x: tf.zeros(tf.reverse(tf.shape(x), [0]))),
        ("a b", lambda x: tf.fill([tf.size(x), tf.rank(x)], 1.0)),
        ("a b", lambda x: tf.range(1, tf.shape(x)[1] * 3, 2)),
        ("a b", lambda x: tf.eye(tf.shape(x)[0], batch_shape=[2])),
        ("a", lambda x: tf.linspace(0.0, 1.0, tf.size(x))),
        ("a b c", lambda x: tf.transpose(x, [2, 0, 1])),
        ("a b c", tf.transpose),
        ("a b", lambda x: tf.expand_dims(x, -2)),
        ("a 1 b 1", lambda x: tf.squeeze(x, [-1])),
        ("a 1 b 1", tf.squeeze),
        ("a b, a c", lambda x, y: tf.concat([x, y, x], -1)),
        ("a b, a b", lambda x, y: tf.stack([x, y], -1)),
        ("a 3 b", lambda x: tf.unstack(x, 3, 1)),
        ("a 6", lambda x: tf.split(x, 3, -1)),
        ("7 a", lambda x: tf.split(x, [2, -1, 1])),
        ("a b c", lambda x: x[1:, ..., tf.newaxis, ::-2]),
        ("a b c", lambda x: x[-1, -7:5:3]),
        ("a b c", lambda x: x[:, tf.shape(x)[1] // 2 :]),
        ("a b", lambda x: tf.slice(x, [1, 0], [-1, 2])),
        ("a b", lambda x: tf.pad(x, [[1, 2], [0, 3]], constant_values=1)),
        ("a b", lambda x: tf.pad(x, [[1, 1], [0, 1]], "REFLECT")),
        ("a b", lambda x: tf.tile(x, [2, 3])),
        ("a b", lambda x: tf.repeat(x, 3, 1)),
        ("1 b, a b", lambda x, y: tf.broadcast_to(x, tf.shape(y))),
        ("a b", lambda x: tf.roll(tf.reverse(x, [0]), 1, 1)),
        ("a b c, d e", lambda x, i: tf.gather(x, whole(i), axis=1)),
        ("a b c, a e", lambda x, i: tf.gather(x, whole(i), axis=2, batch_dims=1)),
        ("a b c, d 2", lambda x, i: tf.gather_nd(x, whole(i))),
        ("d 1, d b", lambda i, x: tf.scatter_nd(whole(i), x, [5, tf.shape(x)[1]])),
        ("a b, d 1, d b", lambda x, i, y: tf.tensor_scatter_nd_add(x, whole(i), y)),
        ("a b", lambda i: tf.one_hot(whole(i), 5, axis=1)),
        ("a", lambda i: tf.sequence_mask(whole(i), 4)),
        ("a b", lambda x: tf.where(x > 0)),
        ("a b", lambda x: tf.boolean_mask(x, x[:, 0] > 0)),
        ("a", tf.unique_with_counts),
        ("a b", lambda x: tf.dynamic_partition(x, whole(x[:, 0]), 2)),
        ("2 b, 1 b", lambda x, y: tf.dynamic_stitch([[0, 2], [1]], [x, y])),
        ("a, b", tf.meshgrid),
        ("a 4 6 c", lambda x: tf.nn.space_to_depth(x, 2)),
        ("a b c 8", lambda x: tf.nn.depth_to_space(x, 2)),
        ("a 5 6 c", lambda x: tf.space_to_batch(x, [2, 3], [[1, 0], [0, 3]])),
        ("12 b c d", lambda x: tf.batch_to_space(x, [2, 3], [[1, 0], [0, 3]])),
        ("a b", lambda x: tf.bitcast(x, tf.uint8)),
        ("a 2", lambda x: tf.bitcast(x, tf.int64)),
        ("a b", lambda x: tf.reverse_sequence(x, whole(x[:, 0]), 1)),
        ("a b", lambda x: tf.ensure_shape(x, [None, None])),
        ("a b, c", lambda x, y: tf.shape_n([x, y])),
        ("a b", lambda x: tf.random.stateless_normal(tf.shape(x), [1, 2])),
        ("a b", lambda x: tf.random.categorical(x, 3)),
    ]


def layers(tf):
    nn = tf.nn

    def ones(*shape):
        return np.ones(shape, np.float32)

    def normalize(x):
        return tf.compat.v1.nn.fused_batch_norm(x, ones(3), ones(3))

    explicit = [[0, 0], [1, 2], [3, 0], [0, 0]]
    return [
        ("a h w 3", lambda x: nn.conv2d(x, ones(3, 2, 3, 5), 1, "VALID", dilations=[2, 3])),
        ("a h w 3", lambda x: nn.conv2d(x, ones(3, 2, 3, 5), [2, 3], "SAME")),
        ("a h w 3", lambda x: nn.conv2d(x, ones(3, 2, 3, 5), 2, explicit)),
        ("a h 3", lambda x: nn.conv1d(x, ones(3, 3, 5), 2, "VALID")),
        ("a h w h 2", lambda x: nn.conv3d(x, ones(1, 2, 3, 2, 4), [1, 2, 1, 3, 1], "VALID")),
        ("a h w 3", lambda x: nn.depthwise_conv2d(x, ones(3, 3, 3, 2), [1, 2, 2, 1], "SAME")),
        ("a h w 3", lambda x: nn.atrous_conv2d(x, ones(2, 2, 3, 4), 2, "SAME")),
        ("2 4 5 3", lambda x: nn.conv2d_transpose(x, ones(3, 3, 6, 3), [2, 8, 9, 6], 2, "SAME")),
        ("a h w c", lambda x: nn.max_pool2d(x, [3, 2], [2, 3], "VALID")),
        ("a h w c", lambda x: nn.avg_pool2d(x, 3, 2, "SAME")),
        ("a h w h c", lambda x: nn.max_pool3d(x, 2, 2, "VALID")),
        ("a h w h c", lambda x: nn.avg_pool3d(x, 2, 3, "SAME")),
        ("a h w c", lambda x: nn.max_pool_with_argmax(x, 2, 2, "SAME")),
        ("a h w 3", lambda x: nn.dilation2d(x, ones(2, 3, 3), [1] * 4, "VALID", "NHWC", [1] * 4)),
        ("a h w 3", normalize),
        ("a h w c", nn.local_response_normalization),
        ("a b c, c", nn.bias_add),
        ("a b", nn.log_softmax),
        ("a b, a b", nn.softmax_cross_entropy_with_logits),
        ("a b", lambda x: nn.sparse_softmax_cross_entropy_with_logits(tf.argmax(x, 1), x)),
    ]


def linear_algebra(tf):
    la = tf.linalg

    def definite(x):
        return tf.matmul(x, x, transpose_b=True) + tf.eye(tf.shape(x)[-2])

    return [
        ("b a, c b", lambda x, y: tf.matmul(x, y, transpose_a=True, transpose_b=True)),
        ("d 1 a b, e b c", tf.matmul),
        ("a b c, c d", lambda x, y: tf.einsum("...c,cd->...d", x, y)),
        ("a b c d, a e c d", lambda x, y: tf.einsum("abcd,aecd->acbe", x, y)),
        ("a b c, c b", lambda x, y: tf.tensordot(x, y, [[1], [1]])),
        ("a b c", lambda x: la.inv(definite(x))),
        ("a b c", lambda x: la.cholesky(definite(x))),
        ("a b c", lambda x: la.det(definite(x))),
        ("a b c", lambda x: la.slogdet(definite(x))),
        ("a b c", lambda x: la.eigh(definite(x))),
        ("a b c", lambda x: la.lu(definite(x))),
        ("a b c", lambda x: la.solve(definite(x), x)),
        ("a b c", lambda x: la.triangular_solve(definite(x), x)),
        ("a b c", la.qr),
        ("a b c", la.svd),
        ("a b c", lambda x: la.svd(x, full_matrices=True)),
        ("a b", la.diag),
        ("a b", lambda x: la.diag(x, k=1)),
        ("a b c", la.diag_part),
        ("a h w", lambda x: la.diag_part(x, k=(-1, 2))),
        ("a b", la.tensor_diag),
        ("a b", lambda x: la.band_part(x, 1, 0)),
        ("a b b", la.trace),
        ("a 3, a 3", la.cross),
    ]


def images_and_signals(tf):
    image, signal = tf.image, tf.signal
    return [
        ("a h w c", lambda x: image.resize(x, [4, 11])),
        ("a h w c", lambda x: image.resize(x, tf.shape(x)[1:3] * 2, "nearest")),
        ("a h w c", lambda x: image.resize(x, [4, 11], "bicubic")),
        ("a h w c", lambda x: image.resize(x, [4, 11], "lanczos3")),
        ("a h w c", lambda x: image.resize(x, [4, 3], "area")),
        ("a h w c, 2 4", lambda x, boxes: image.crop_and_resize(x, boxes, [0, 1], [3, 5])),
        ("a h w c", lambda x: image.extract_patches(x, [1, 2, 3, 1], [1] * 4, [1] * 4, "VALID")),
        ("a h w 3", lambda x: image.adjust_hue(image.rgb_to_hsv(x), 0.1)),
        ("a h w 3", lambda x: image.adjust_contrast(x, 2.0)),
        ("h 4, h", lambda boxes, scores: image.non_max_suppression(boxes, scores, 3)),
        ("a h 1 4, a h c", lambda x, y: image.combined_non_max_suppression(x, y, 2, 5)),
        ("a h", lambda x: signal.rfft(x, [12])),
        ("a h w", lambda x: signal.irfft2d(signal.rfft2d(x))),
        ("a h", lambda x: signal.fft(tf.complex(x, x))),
        ("a 40", lambda x: signal.stft(x, 8, 3)),
        ("a 40", lambda x: signal.frame(x, 8, 3, pad_end=True)),
        ("a b h", lambda x: signal.overlap_and_add(x, 2)),
        ("a h", signal.dct),
    ]


def gradients(tf):
    def gradient_of(function):
        def gradient(*inputs):
            with tf.GradientTape() as tape:
                tape.watch(inputs)
                output = tf.nest.flatten(function(*inputs))[0]
            found = tape.gradient(output, inputs, unconnected_gradients="zero")
            return [tf.convert_to_tensor(value) for value in found]

        return gradient

    # TensorFlow has no kernel for the gradient of the first, which is dilated.
    cases = layers(tf)[1:] + images_and_signals(tf)[:3]
    cases += [
        ("a b c, c", lambda x, y: tf.reduce_sum(x * y, 1)),
        ("a b c", lambda x: tf.pad(x[1:, ::2], [[1, 0], [0, 0], [1, 1]], "SYMMETRIC")),
        ("a b, a c", lambda x, y: tf.tile(tf.concat([x, y], 1), [2, 1])),
        ("a h w 3, 3 3 3 b", lambda x, y: tf.nn.conv2d(x, y, 2, "SAME")),
        ("a h w 3, 3 3 3 b", lambda x, y: tf.nn.depthwise_conv2d(x, y, [1] * 4, "VALID")),
    ]
    return [(shapes, gradient_of(function)) for shapes, function in cases]


def control_flow(tf):
    def growing(x):
        return tf.while_loop(
            lambda i, _: i < 3,
            lambda i, y: (i + 1, tf.concat([y, x], 0)),
            (0, x),
            (tf.TensorShape([]), tf.TensorShape([None, None])),
        )[1]

    def steady(x):
        return tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, y * 2), (0, x))[1]

    return [
        ("a b", growing),
        ("a b", steady),
        ("a b", lambda x: tf.cond(x[0, 0] > 0, lambda: x[:1], lambda: x * 2)),
        ("a b", lambda x: tf.switch_case(tf.size(x), [lambda: x, lambda: x[:, :1], lambda: -x])),
        ("a b c", lambda x: tf.map_fn(tf.transpose, x)),
        ("a b", lambda x: tf.scan(tf.add, x)),
        ("a b, c", lambda x, y: [tf.function(tf.negative)(value) for value in (x, y)]),
    ]


def draw_shapes(text, generator):
    """Letters stand for sizes: `h` and `w` for those that a window must fit in."""
    sizes = {letter: generator.randint(2, 5) for letter in "abcde"}
    sizes.update({letter: generator.randint(6, 11) for letter in "hw"})
    return [[sizes.get(word) or int(word) for word in part.split()] for part in text.split(",")]


def inferred_shapes(trestle, graph, outputs):
    """None stands for an unknown rank or size."""
    model, result = trestle.folder / "graph.pb", trestle.folder / "graph.mlir"
    model.write_bytes(graph.as_graph_def().SerializeToString())
    fetches = [word for output in outputs for word in ("--fetch", output.name)]
    trestle("convert", model, "-o", result, "--no-verify", *fetches)
    signature = next(line for line in result.read_text().splitlines() if "exported_names" in line)
    found = re.findall(r'tensor<((?:[\d?*]+x)*)[^{]*\{[^}]*index_path = \["(out\d+)', signature)
    shapes = {
        name: None if "*" in dims else [None if d == "?" else int(d) for d in dims.split("x")[:-1]]
        for dims, name in found
    }
    return [shapes[output.op.name] for output in outputs]


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "family",
    [
        elementwise_and_reductions,
        arrays,
        layers,
        linear_algebra,
        images_and_signals,
        gradients,
        control_flow,
    ],
)
def test_inferred_shapes_fit_the_values(trestle, tf, family, seed):
    generator = random.Random(seed)
    hidden_share = seed / len(SEEDS)
    graph, feeds, outputs, origins = tf.Graph(), {}, [], []
    with graph.as_default():
        for text, function in family(tf):
            inputs = []
            for shape in draw_shapes(text, generator):
                known = [None if generator.random() < hidden_share else size for size in shape]
                inputs.append(tf.compat.v1.placeholder(tf.float32, known))
                feeds[inputs[-1]] = np.random.default_rng(seed).normal(size=shape)
            for output in tf.nest.flatten(function(*inputs)):
                outputs.append(tf.identity(output, f"out{len(outputs)}"))
                origins.append(f"{output.op.type} of {[str(x.shape) for x in inputs]}")
        values = tf.compat.v1.Session().run(outputs, feeds)

    faults = []
    shapes = inferred_shapes(trestle, graph, outputs)
    for origin, output, value, dims in zip(origins, outputs, values, shapes, strict=True):
        shape = tf.TensorShape(dims)
        if not shape.is_compatible_with(value.shape):
            faults.append(f"{origin}: {shape}, but the value has {value.shape}")
        elif not hidden_share and not shape.is_subtype_of(output.shape):
            faults.append(f"{origin}: {shape}, but TensorFlow infers {output.shape}")
    assert not faults, "\n".join(faults)
