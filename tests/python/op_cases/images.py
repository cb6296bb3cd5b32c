"""Gradients and regions of images."""

import numpy as np
import tensorflow as tf

from .table import case

raw = tf.raw_ops


@case("CropAndResizeGradImage CropAndResizeGradBoxes")
def crop_gradient(op, d):
    dy, boxes = d.x([3, *d.dims(2, 2), 2]), d.x([3, 4], low=-0.2, high=1.2)
    owners = d.indices([3], 2, tf.int32)
    if "Boxes" in op.name:
        return op(dy, d.x([2, 5, 6, 2]), boxes, owners)
    return op(
        dy,
        boxes,
        owners,
        d.option([2, 5, 6, 2]),
        T=tf.float32,
        method=d.pick("bilinear", "nearest"),
    )


@case("Dilation2DBackpropInput Dilation2DBackpropFilter")
def dilation_gradient(op, d):
    x, kernel = d.x([2, 7, 6, 2]), tf.constant(d.values([2, 3, 2], tf.float32), tf.float32)
    attrs = {
        "strides": [1, d.int(1, 2), 1, 1],
        "rates": [1, 1, d.int(1, 2), 1],
        "padding": d.pick("SAME", "VALID"),
    }
    return op(x, kernel, raw.Dilation2D(input=x, filter=kernel, **attrs), **attrs)


@case("FusedPadConv2D FusedResizeAndPadConv2D")
def fused_conv(op, d):
    attrs = {"mode": d.pick("REFLECT", "SYMMETRIC"), "strides": [1, 2, 1, 1], "padding": "VALID"}
    operands = {
        "size": [6, 5],
        "paddings": [[0, 0], [1, 2], [1, 0], [0, 0]],
        "filter": d.x([2, 3, 2, 3]),
    }
    # TensorFlow's kernel mixes up the images of a larger batch.
    return op(d.x([1, 4, 4, 2]), **operands, **attrs, resize_align_corners=d.flag())


@case("ExtractGlimpse ExtractGlimpseV2")
def glimpse(op, d):
    flags = {"centered": d.flag(), "normalized": d.flag(), "uniform_noise": False}
    x, size, offsets = d.x([3, 6, 7, 2], low=1), d.option([3, 4]), d.x([3, 2], low=-1, high=1)
    noisy = op(x, size, offsets, **flags, noise=d.pick("uniform", "gaussian"))
    return op(x, size, offsets, **flags, noise="zero"), tf.reduce_all((noisy >= 1) & (noisy <= 3))


@case("DrawBoundingBoxes DrawBoundingBoxesV2")
def outlines(op, d):
    boxes = np.sort(d.rng.uniform(-0.3, 1.3, [2, 11, 2, 2]), 2).reshape(2, 11, 4)
    return op(d.x([2, 9, 8, d.pick(1, 3, 4)]), d.given(boxes, tf.float32), colors=d.x([3, 4]))
