"""TensorFlow's ops, converted to builtin ones: LiteRT must give what TensorFlow gives."""

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter
from oracles import normal_numbers, save, trace

RNG = np.random.default_rng(0)
normal = normal_numbers(RNG)


INPUTS = {
    "x": normal(3, 5),
    "y": normal(3, 5),
    "wide": np.float32([-80, -9, -1, -0.49, -1e-4, -1e-9, 0, 1e-9, 1e-4, 0.51, 2, 9, 80]),
    "unit": np.float32([-0.999, -0.5, -1e-6, 0, 1e-6, 0.3, 0.999]),
    "image": normal(2, 7, 6, 4),
    "volume": normal(1, 5, 4, 6, 2),
    "n": RNG.integers(-50, 50, (3, 5), np.int32),
    "big": RNG.integers(-(2**40), 2**40, (3, 5)),
    "byte": RNG.integers(0, 256, (3, 5), np.uint8),
    "truth": RNG.random((3, 5)) < 0.5,
    "boxes": np.cumsum(RNG.random((9, 2, 2), np.float32), axis=1).reshape(9, 4),
    "scores": RNG.random(9, np.float32),
    "ends": np.int32([-(2**31), 2**31 - 1, -7, 7, 0]),
    # Padding, copies, and a pair that overlaps by just a half. Their scores tie, or are masked.
    "anchors": np.float32(
        [[0, 0, 0, 0], [1, 1, 3, 3], [1, 1, 3, 2], [5, 5, 5, 9], [8, 8, 6, 6]] * 3
    ),
    "votes": np.float32([3, 2, 2, 3, 1, 3, 2, 1, -np.inf, 1, 3, 2, 2, 0, 1]),
}
CONSTANTS = {"w": normal(3, 2, 4, 4), "w3": normal(2, 3, 2, 2, 3), "m": normal(5, 4)}

# These must keep their relative precision for the smallest and the largest values.
FUNCTIONS = """
tf.math.log1p(unit)
tf.math.expm1(wide)
tf.nn.softplus(wide)
tf.math.erf(wide)
tf.math.erfc(wide / 10)
tf.sinh(wide)
tf.cosh(wide)
tf.tan(unit)
tf.asin(unit)
tf.acos(unit)
tf.atan(wide)
tf.asinh(wide * 1e20)
tf.acosh(abs(wide) + 1)
tf.atanh(unit)
tf.nn.softsign(wide)
"""
OPS = """
tf.nn.gelu(x) + tf.nn.gelu(y, approximate=True) + tf.nn.silu(x) + tf.nn.elu(y)
tf.nn.selu(x) + tf.atan2(x, y[0])
tf.nn.log_softmax(x) * tf.nn.softmax(y, axis=0)
tf.clip_by_value(x, -0.5, y + 3) + tf.math.reciprocal(y) + tf.math.rint(x * 4)
tf.math.divide_no_nan(x, tf.nn.relu(y)) + tf.math.xlogy(tf.nn.relu(x), abs(y))
tf.raw_ops.Mod(x=n, y=7) + n // 7 + n % -3 + tf.bitwise.invert(n) + tf.nn.relu6(n)
tf.raw_ops.TruncateMod(x=x, y=y)
abs(big) + tf.sign(big) + big % 1000
tf.matmul(n, n, transpose_b=True)
tf.matmul(x, y, transpose_a=True) @ m
tf.einsum("bhwc,bhvc->bwv", image, image)
tf.einsum("bhwc,dc->bdhw", image, m)
tf.add_n([big, big, big])
tf.cumsum(x, axis=1, exclusive=True, reverse=True)
tf.nn.l2_loss(x) + tf.math.reduce_std(y) + tf.reduce_logsumexp(x)
tf.nn.sparse_softmax_cross_entropy_with_logits([0, 4, 2], x)
tf.quantization.fake_quant_with_min_max_args(x, -1.0, 1.5, num_bits=5, narrow_range=True)
tf.quantization.fake_quant_with_min_max_vars_per_channel(x, -abs(m[:, 0]), abs(m[:, 1]))
tf.quantization.fake_quant_with_min_max_vars_per_channel(x, -tf.nn.relu(y[0]), tf.nn.relu(y[0]))
tf.raw_ops.Relu6Grad(gradients=x, features=y * 6) + tf.raw_ops.EluGrad(gradients=x, outputs=y)
tf.raw_ops.LeakyReluGrad(gradients=x, features=y) + tf.raw_ops.SoftplusGrad(gradients=x, features=y)
tf.cast(tf.exp(tf.cast(x, tf.float16)), tf.float32) > 1.5
byte * byte + tf.reduce_max(byte, axis=0)
tf.bitwise.invert(byte)
tf.bitwise.invert(tf.cast(byte, tf.uint32))
tf.cast(tf.raw_ops.Cast(x=x, DstT=tf.float16, Truncate=True), tf.float32)
tf.cast(tf.raw_ops.Cast(x=x, DstT=tf.bfloat16, Truncate=True), tf.float32)
tf.tile(tf.stack([truth, ~truth]), [1, 2, 1])
tf.pad(truth, [[1, 0], [0, 2]])
tf.where(truth, big, 7)
tf.boolean_mask(x, truth)
tf.where(x > 99)
tf.fill([tf.minimum(abs(n[0, 0]), 0), 2], 1.0)
tf.reverse(image, [0, 2])
tf.roll(x, 2, 1)
image[..., None, ::-2, 1]
image[:, None, 1:, None, :, None, 2]
tf.pad(x, [[1, 2], [2, 0]], "REFLECT")
tf.gather(image, [[0, 6], [3, 3]], axis=1, batch_dims=1)
tf.one_hot(n % 4, 4, axis=1)
tf.linalg.band_part(x, 1, 0)
tf.tensor_scatter_nd_add(x, [[1], [1]], y[:2])
tf.tensor_scatter_nd_update(x, [[0, 1], [2, 2]], y[0, :2])
tf.tensor_scatter_nd_update(x, [[2], [0], [2]], y)
tf.tensor_scatter_nd_update(big, [[1, 3], [1, 3]], big[0, :2])
tf.tensor_scatter_nd_update(x, tf.where(y > 99), tf.gather_nd(y, tf.where(y > 99)))
tf.raw_ops.StridedSliceGrad(shape=[3, 9], begin=[0, 8], end=[3, 0], strides=[1, -2], dy=x[:, :4])
tf.raw_ops.TensorStridedSliceUpdate(input=x, begin=[1], end=[3], strides=[1], value=y[:2])
tf.math.segment_mean(x, [0, 0, 2])
tf.sparse.segment_sum(x, [2, 0, 2], [0, 0, 1])
tf.math.unsorted_segment_sum(x, [2, 0, 2], 4)
tf.math.segment_max(x, [0, 0, 2])
tf.tensor_scatter_nd_max(x, [[2], [0], [2]], y)
tf.raw_ops.GatherNd(params=x, indices=n[:, :1] % 5, bad_indices_policy="IGNORE")
tf.math.cumprod(x, axis=1, exclusive=True, reverse=True)
tf.searchsorted(tf.sort(x), y, "right")
tf.linalg.diag_part(x, k=(-1, 1))
tf.transpose(tf.reshape(image, [2, 7, 2, 3, 2, 1, 2]), [4, 0, 1, 6, 3, 5, 2])
tf.slice(tf.reshape(image, [2, 7, 2, 3, 2, 2]), [0, 2, 0, n[0, 0] % 2, 0, 1], [-1, 3, 2, 2, 1, -1])
tf.nn.max_pool_with_argmax(image, 3, 2, "SAME", include_batch_in_index=True)[1]
tf.nn.dilation2d(image, w[..., 0], [1, 1, 2, 1], "SAME", "NHWC", [1, 2, 1, 1])
tf.image.crop_and_resize(image, boxes[:3] / 2, [0, 1, 1], [3, 4])
tf.image.adjust_hue(abs(image[..., :3]), 0.2)
gradient(lambda v: tf.nn.conv3d(volume, v, [1, 2, 1, 2, 1], "SAME"), w3)
gradient(lambda v: tf.image.resize(v, [10, 4]), image)
tf.sort(x, axis=0)
tf.argsort(x)
tf.argmax(x, 1)
tf.reshape(x, [3, 1, 5, 1, 1, 1, 1]) + tf.reshape(y, [5, 1, 1, 1, 3])
tf.image.non_max_suppression(boxes, scores, 6, 0.2)
tf.image.non_max_suppression_with_scores(boxes, scores, 9, 0.2, 0.3, 0.5)[1]
tf.image.non_max_suppression(anchors, votes, 15, 0.5)
tf.image.non_max_suppression(anchors, votes, 15, 0.0, 0.5)
tf.image.non_max_suppression(anchors, votes, 15, 1.0)
tf.image.non_max_suppression_with_scores(anchors, votes, 15, 0.5)[1]
tf.image.non_max_suppression_with_scores(anchors[:5], scores[:5], 9, 0.5, 0.0, 0.4)[0]
tf.raw_ops.NonMaxSuppressionV4(boxes=anchors, scores=votes, max_output_size=15, iou_threshold=0.5, score_threshold=1.5, pad_to_max_output_size=True)[0]
tf.add_n(tf.unstack(tf.gather(boxes, tf.image.non_max_suppression(boxes, scores, 6, 0.2, 9.0)), axis=1))
tf.round(x * 4) // 0.1
tf.raw_ops.Mod(x=ends, y=[3, -5, 2, -2, 9])
tf.reduce_mean(image, np.array([1, 2]))
tf.reduce_mean(byte, 1)
tf.reverse(image, [-1, 0])
tf.slice(x, abs(big[0, :2]) % 2, tf.constant([1, 2], tf.int64))
tf.strided_slice(x, n[0, :1] % 2 + 1, [3], begin_mask=1, shrink_axis_mask=1)
x[0][..., n[0, 0] % 5]
tf.range(0.0, 3e3 + x[0, 0], 0.1)[-9:] - 2999
tf.atan2(tf.boolean_mask(x[0], [True] + [False] * 4), tf.boolean_mask(y[0], y[0] < 99))
tf.math.unsorted_segment_max(tf.cast(n, tf.int8), [2, 0, 2], 4)
tf.cast(tf.complex(tf.nn.relu(x), y), tf.bool)
tf.nn.softmax(tf.reduce_sum(tf.reshape(image, [2, 7, 1, 2, 3, 2, 2]), [1, 4], keepdims=True))
tf.nn.conv2d(image, w, 2, [[0, 0], [2, 0], [1, 1], [0, 0]])
tf.nn.conv2d(image, w[:, :, :2], 1, "SAME")
(lambda s: tf.reshape(tf.reshape(s, [5, 3]) * 2 + 1, [3, 5]) + tf.sin(s))(tf.tanh(x) + y)
tf.nn.atrous_conv2d(image, w, 2, "SAME")
tf.nn.depthwise_conv2d(image, w, [1, 1, 1, 1], "VALID", dilations=[2, 2])
tf.nn.conv1d(image[0], w[0], 1, "SAME", dilations=2)
tf.nn.conv2d_transpose(image, w, [2, 14, 12, 4], 2)
tf.nn.conv3d(volume, w3, [1, 2, 1, 2, 1], "SAME")
tf.nn.avg_pool3d(volume, [2, 3, 2], [2, 1, 2], "SAME")
tf.nn.max_pool3d(volume, 2, 2, "VALID")
gradient(lambda v: tf.nn.conv2d(image, v, 2, "SAME"), w)
gradient(lambda v: tf.nn.conv2d(v, w, 1, [[0, 0], [2, 0], [1, 1], [0, 0]]), image)
gradient(lambda v: tf.nn.depthwise_conv2d(image, v, [1, 2, 2, 1], "SAME"), w)
gradient(lambda v: tf.nn.depthwise_conv2d(v, w, [1, 1, 1, 1], "VALID"), image)
gradient(lambda v: tf.nn.max_pool2d(tf.minimum(v, 0.5), 3, 2, "SAME"), image)
gradient(lambda v: tf.nn.avg_pool2d(v, 3, 2, "SAME"), image)
gradient(lambda v: tf.reduce_max(tf.tanh(tf.concat([v, v[1:]], 0)), 1), x)
tf.math.bincount(abs(n) % 7, x, minlength=6, maxlength=6, axis=-1)
tf.math.bincount(abs(n) % 7, binary_output=True)
tf.nn.bias_add(image, w.ravel()[:7], "NCHW")
tf.compat.v1.nn.fused_batch_norm(image, m[0], m[1])[0]
tf.image.extract_patches(image, [1, 3, 2, 1], [1, 2, 1, 1], [1, 1, 2, 1], "SAME")
tf.image.resize(image, [10, 4], "bicubic")
tf.image.resize(image, [3, 4], "area")
tf.image.resize(image, [10, 4])
tf.image.resize(image, [10, 4], "nearest")
abs(tf.signal.rfft(x, [8]))
tf.math.imag(tf.signal.rfft(x, [6]))
tf.signal.irfft(tf.complex(x, y))
tf.signal.irfft(tf.complex(x, y), [7])
tf.math.angle(tf.signal.ifft(tf.math.conj(tf.complex(x, y))) + tf.signal.fft(tf.complex(y, x)))
tf.math.real(tf.exp(tf.complex(x, y))[1:] / tf.complex(y[0], 1.0))
tf.switch_case(n[0, 0] % 3, [lambda: x, lambda: -y, lambda: x * y])
tf.cond(x[0, 0] > 0, lambda: x @ m, lambda: y[:, 1:])
tf.stack([big * 8000001 // (big[::-1] // 2**31 * 2 + 1), tf.truncatediv(big, -7)])
tf.reduce_mean(n / 8, 1) + tf.reduce_max(n / (abs(n[::-1]) + 1))
tf.linalg.inv(image[0, :, :4], adjoint=True) * tf.linalg.det(image[1, :, :4])[:, None, None]
tf.linalg.cholesky(tf.matmul(image, image, transpose_a=True))
tf.searchsorted(tf.sort(tf.reshape(image, [3, -1])), x, "right")
tf.concat(tf.image.combined_non_max_suppression(image[:, :, :3] ** 2, image[:, :, 3, :3], 2, 9, 0.1)[1:3], 1)
tf.image.non_max_suppression_overlaps(image[0, :6, :, 0], scores[:6], 5, 0.4, 0.1)
tf.image.resize(image, [3, 9], "lanczos3", antialias=True)
tf.reshape(image, [2, 7, 2, 3, 2, 2, 1])[:, n[0, 0] % 3 :, None, ..., ::-1, n[0, 1] % 2 - 2, :]
tf.reshape(image, [2, 7, 1, 2, 3, 2, 2]) @ tf.reshape(x[:, :4], [3, 1, 1, 2, 2])
tf.scan(lambda total, row: total * 0.5 + row, x)
"""  # noqa: E501


def in_both(trestle, tf, expression):
    """The value of the expression in LiteRT, and in TensorFlow."""
    inputs = {name: INPUTS[name] for name in INPUTS if name in expression.replace("tf.", "")}

    def gradient(function, value):
        with tf.GradientTape() as tape:
            tape.watch(value := tf.convert_to_tensor(value))
            loss = tf.sin(function(value) + 1)
        return tape.gradient(loss, value)

    def compute(**tensors):
        return {
            "result": eval(
                expression, {"np": np, "tf": tf, "gradient": gradient, **CONSTANTS, **tensors}
            )
        }

    function = trace(compute, **{name: (a.shape, a.dtype) for name, a in inputs.items()})
    source, converted = save(trestle.folder / "model", function), trestle.folder / "model.tflite"
    np.savez(trestle.folder / "inputs.npz", **inputs)
    trestle("convert", source, "-o", converted, "-i", trestle.folder / "inputs.npz")
    runner = Interpreter(str(converted)).get_signature_runner()
    return runner(**inputs)["result"], function(**inputs)["result"].numpy()


@pytest.mark.parametrize("expression", FUNCTIONS.strip().splitlines())
def test_functions_keep_their_precision(trestle, tf, expression):
    np.testing.assert_allclose(*in_both(trestle, tf, expression), rtol=2e-5, strict=True)


@pytest.mark.parametrize("expression", OPS.strip().splitlines())
def test_ops(trestle, tf, expression):
    actual, expected = in_both(trestle, tf, expression)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-4, atol=1e-5, strict=True)
    else:
        np.testing.assert_array_equal(actual, expected, strict=True)
