"""Convolutions, pools, normalisations, losses and images."""

import numpy as np
import tensorflow as tf
from differential import FLOATS, REALS, WIDE_FLOATS

from .table import case


def spatial(d, rank, low, high):
    return [1, *(d.int(low, high) for _ in range(rank)), 1]


@case(
    "Conv2D Conv2DBackpropInput Conv2DBackpropFilter Conv3D Conv3DBackpropInputV2 Conv "
    "Conv3DBackpropFilterV2 DepthwiseConv2dNative DepthwiseConv2dNativeBackpropInput "
    "DepthwiseConv2dNativeBackpropFilter"
)
def convolution(op, d):
    rank, is_depthwise = 3 if "3D" in op.name else 2, "Depthwise" in op.name
    dtype, depth = d.pick(tf.float32, *WIDE_FLOATS, tf.float16), d.pick(1, 3, 17)
    groups = d.int(1, 2) if op.name == "Conv2D" else 1
    input_dims = [d.int(1, 2), *(d.int(5, 8) for _ in range(rank)), depth * groups]
    filter_dims = [*(d.int(1, 3) for _ in range(rank)), depth, groups * d.pick(1, 2, 9)]
    x, weights = d.x(input_dims, dtype), d.x(filter_dims, dtype)
    if d.flag():
        weights = tf.constant(d.values(filter_dims, dtype), dtype)
    attrs = {"strides": spatial(d, rank, 1, 3), "padding": d.pick("SAME", "VALID")}
    if is_depthwise:
        attrs["strides"][2] = attrs["strides"][1]
    if op.name == "Conv2D":
        attrs["dilations"] = spatial(d, rank, 1, 2)
    if rank == 2 and d.flag():
        pads = [0, 0, *(d.int(0, 2) for _ in range(4)), 0, 0]
        attrs |= {"padding": "EXPLICIT", "explicit_paddings": pads}
    if "Backprop" not in op.name:
        return op(x, weights, **attrs)
    y = getattr(tf.raw_ops, op.name.split("Backprop")[0])(input=x, filter=weights, **attrs)
    if "Input" in op.name:
        return op(d.option(input_dims), weights, y, **attrs)
    return op(x, d.option(filter_dims), y, **attrs)


@case(
    "MaxPool MaxPoolV2 MaxPool3D AvgPool AvgPool3D MaxPoolWithArgmax MaxPoolGrad MaxPoolGradV2 "
    "MaxPool3DGrad AvgPoolGrad AvgPool3DGrad MaxPoolGradGrad MaxPoolGradGradV2 MaxPool3DGradGrad "
    "MaxPoolGradWithArgmax ExtractImagePatches ExtractVolumePatches"
)
def pool(op, d):
    rank = 3 if "3D" in op.name or "Volume" in op.name else 2
    dims = [2, *(d.int(5, 7) for _ in range(rank)), d.pick(1, 3, 19)]
    x, window = d.x(dims, d.pick(tf.float32, *WIDE_FLOATS)), spatial(d, rank, 1, 3)
    attrs = {"ksize": window, "strides": spatial(d, rank, 1, 3), "padding": d.pick("SAME", "VALID")}
    in_batch = {"include_batch_in_index": d.flag()}
    if rank == 3:  # TensorFlow's CPU kernel pads by a negative amount for a longer stride.
        attrs["strides"] = np.minimum(attrs["strides"], window).tolist()
    if "Grad" not in op.name:
        return op(x, **attrs, **in_batch, ksizes=window, rates=spatial(d, rank, 1, 2))
    if "Argmax" in op.name:
        return op(
            x, *tf.raw_ops.MaxPoolWithArgmax(input=x, **attrs, **in_batch), **attrs, **in_batch
        )
    y = tf.nn.max_pool(x, **attrs) if rank == 2 else tf.nn.max_pool3d(x, **attrs)
    if "Avg" in op.name:
        return op(d.option(dims), y, **attrs)
    gradient = tf.sin(x if "GradGrad" in op.name else y)
    # Fetching it too keeps TensorFlow from reusing its memory, which one kernel then zeroes.
    return op(x, y, gradient, **attrs), gradient


@case("Dilation2D")
def dilation(op, d):
    weights = tf.constant(d.values([2, 3, 2], tf.float32), tf.float32)
    strides, rates = spatial(d, 2, 1, 2), spatial(d, 2, 1, 2)
    return op(d.x([2, 6, 7, 2]), weights, strides, rates, d.pick("SAME", "VALID"))


@case("BiasAdd BiasAddV1 BiasAddGrad")
def bias(op, d):
    dims, dtype = d.dims(3, 5), d.pick(*FLOATS, tf.int32)
    layout = d.pick("NHWC", "NCHW") if op.name != "BiasAddV1" else "NHWC"
    channels = dims[1 if layout == "NCHW" else -1]
    return op(d.x(dims, dtype), bias=d.x([channels], dtype), data_format=layout)


@case(" ".join(f"FusedBatchNorm{g}{v}" for g in ("", "Grad") for v in ("", "V2", "V3")))
def batch_norm(op, d):
    dims = [3, 3, 2, 3]
    attrs = {"is_training": d.flag(), "data_format": d.pick("NHWC", "NCHW"), "epsilon": 0.01}
    x, scale, mean, variance = d.x(dims), d.x([3]), d.x([3]), d.x([3], low=0.1)
    if "Grad" in op.name:
        return op(d.x(dims), x, scale, mean, variance, reserve_space_3=mean, **attrs)[:3]
    factor = d.pick(1.0, 0.1)
    return op(x, scale, d.x([3]), mean, variance, exponential_avg_factor=factor, **attrs)[:3]


@case("LRN LRNGrad")
def response_norm(op, d):
    attrs = {"depth_radius": d.int(0, 3), "bias": 2.0, "alpha": 0.3, "beta": d.pick(0.5, 0.75)}
    x = d.x([2, 2, 1, 6])
    return op(x, **attrs) if op.name == "LRN" else op(tf.sin(x), x, tf.nn.lrn(x, **attrs), **attrs)


@case("Softmax LogSoftmax L2Loss")
def rows(op, d):
    return op(d.x([*d.dims(), d.pick(1, 5, 37)], d.pick(tf.float32, *WIDE_FLOATS), -30, 30))


@case("SoftmaxCrossEntropyWithLogits SparseSoftmaxCrossEntropyWithLogits")
def cross_entropy(op, d):
    labels = d.indices([4], 5) if "Sparse" in op.name else d.x([d.pick(1, 4), 5], low=0)
    return op(d.x([4, 5]), labels)


@case(
    " ".join(
        f"FakeQuantWithMinMax{kind}{suffix}"
        for kind in ("Args", "Vars", "VarsPerChannel")
        for suffix in ("", "Gradient")
    )
)
def fake_quantize(op, d):
    x, dims = d.x([9, 3]), [3] if "Channel" in op.name else []
    low, high = d.x(dims, high=0.5), d.x(dims, low=1)
    if "Args" in op.name:
        low, high = d.pick(-2.0, 0.25), 1.75
    attrs = {"min": low, "max": high, "num_bits": d.int(2, 8), "narrow_range": d.flag()}
    return op(inputs=x, gradients=tf.sin(x), **attrs)


@case(
    "ResizeBilinear ResizeBicubic ResizeArea ResizeNearestNeighbor ResizeBilinearGrad "
    "ResizeBicubicGrad ResizeNearestNeighborGrad"
)
def resize(op, d):
    size = [d.int(1, 9), d.int(1, 9)]
    dtype = tf.float32 if "Grad" in op.name else d.pick(*FLOATS, *REALS)
    takes_image = op.name in ("ResizeBilinearGrad", "ResizeBicubicGrad")
    d.note_precision(tf.float32)
    return op(
        d.x([2, d.int(1, 7), d.int(1, 7), 3], dtype),
        d.x([2, *size, 3]) if takes_image else d.option(size),
        **d.pick({}, {"align_corners": True}, {"half_pixel_centers": True}),
    )


@case("ScaleAndTranslate ScaleAndTranslateGrad")
def resample(op, d):
    kernel = d.pick(*"lanczos1 lanczos3 lanczos5 gaussian box triangle keyscubic".split())
    size = d.x([1, 4, 9, 2]) if "Grad" in op.name else d.option([4, 9])
    attrs = {"kernel_type": d.pick(kernel, kernel, "mitchellcubic"), "antialias": d.flag()}
    return op(d.x([1, 7, 5, 2]), size, d.x([2], low=0.4), d.x([2], low=-1, high=1), **attrs)


@case("CropAndResize")
def crop_and_resize(op, d):
    return op(
        d.x([2, 6, 7, d.pick(3, 19)], d.pick(tf.float32, tf.uint8)),
        d.x([4, 4], low=-0.1, high=1.1),
        d.indices([4], 2, tf.int32),
        d.option([d.int(1, 4), d.int(1, 4)]),
        method=d.pick("bilinear", "nearest"),
        extrapolation_value=9,
    )


@case("ImageProjectiveTransformV2 ImageProjectiveTransformV3")
def project(op, d):
    transforms = d.values([d.int(1, 2), 8], tf.float32) * [1, 1, 5, 1, 1, 5, 0.01, 0.01]
    return op(
        d.x([2, 5, 6, 2]),
        d.given(transforms, tf.float32),
        d.option([6, 4]),
        fill_value=d.x([]),
        interpolation=d.pick("NEAREST", "BILINEAR"),
        fill_mode=d.pick("CONSTANT", "NEAREST", "WRAP", "REFLECT"),
    )


@case("RGBToHSV HSVToRGB AdjustHue AdjustSaturation AdjustContrastv2")
def colours(op, d):
    amount = d.x([], low=0, high=1)
    return op(d.x([2, 3, 4, 3], low=0, high=1), delta=amount, scale=amount, contrast_factor=amount)


def boxes(d, *dims):
    corners = d.rng.uniform(0, 0.5, [*dims, 2])
    return d.given(np.concatenate([corners, corners + 0.6], -1), tf.float32)


@case(" ".join(f"NonMaxSuppression{v}" for v in ("", "V2", "V3", "V4", "V5", "WithOverlaps")))
def suppress(op, d):
    return op(
        d.x([12, 12], low=0, high=0.6) if "Overlaps" in op.name else boxes(d, 12),
        d.x([12], low=0, high=1),
        d.option(d.int(0, 14)),
        iou_threshold=0.5,
        overlap_threshold=0.5,
        score_threshold=0.2,
        soft_nms_sigma=d.pick(0.0, 0.4),
        pad_to_max_output_size=d.flag(),
    )


@case("CombinedNonMaxSuppression")
def suppress_classes(op, d):
    limits = d.option(d.int(1, 4)), d.option(d.int(1, 14))
    flags = {"pad_per_class": d.flag(), "clip_boxes": d.flag()}
    scores = d.x([2, 8, 3], low=0, high=1)
    return op(boxes(d, 2, 8, d.pick(1, 3)), scores, *limits, 0.5, 0.3, **flags)
