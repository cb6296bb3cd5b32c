"""Recurrent cells, connectionist temporal classification and edit distances."""

import numpy as np
import tensorflow as tf
from differential import WIDE_FLOATS

from .sparse import sparse
from .table import Op, case


@case(
    "LSTMBlockCell LSTMBlockCellGrad BlockLSTM BlockLSTMV2 BlockLSTMGrad BlockLSTMGradV2", draws=2
)
def lstm(op, d):
    steps, batch, width, size = ([] if "Cell" in op.name else [4]), d.int(1, 3), 2, 3
    used = d.int(2, 4)
    shapes = [[*steps, batch, width], [batch, size], [batch, size], [width + size, 4 * size]]
    operands = [d.option(used, tf.int64)] if steps else []
    operands += [d.x(dims, low=-1, high=1) for dims in [*shapes, *[[size]] * 3, [4 * size]]]
    attrs = {"use_peephole": d.flag(), "cell_clip": d.pick(-1, 0.5), "forget_bias": 0.7}
    results = list(Op(op.name.replace("Grad", ""))(*operands, **attrs))
    if "Grad" not in op.name:  # TensorFlow leaves the gates of the later steps unset.
        return [x[:used] if steps and i not in (1, 6) else x for i, x in enumerate(results)]
    gradients = [d.x([*steps, batch, size]) for _ in range(2)]
    return op(*operands, *results[: 7 if steps else 6], *gradients, **attrs)


@case("GRUBlockCell GRUBlockCellGrad", draws=2)
def gru(op, d):
    operands = [d.x(dims, low=-1, high=1) for dims in ([4, 2], [4, 3], [5, 6], [5, 3], [6], [3])]
    results = Op("GRUBlockCell")(*operands)
    return op(*operands, *results[:3], d.x([4, 3])) if "Grad" in op.name else results


@case("CTCGreedyDecoder CTCBeamSearchDecoder")
def decode(op, d):
    logits, lengths = d.x([9, 3, d.int(3, 6)], d.pick(*WIDE_FLOATS)), d.x([3], tf.int32, 2, 9)
    attrs = {"beam_width": d.int(2, 9), "top_paths": d.int(1, 2), "blank_index": d.pick(-1, 0)}
    return op(logits, lengths, **attrs, merge_repeated=d.flag())


@case("CTCLoss")
def loss(op, d):
    indices = np.argwhere(np.arange(4) < d.rng.integers(1, 5, [3, 1]))
    flags = [
        "preprocess_collapse_repeated",
        "ctc_merge_repeated",
        "ignore_longer_outputs_than_inputs",
    ]
    labels = d.given(indices, tf.int64), d.indices([len(indices)], 3, tf.int32)
    logits = d.x([8, 3, 4], d.pick(*WIDE_FLOATS))
    return op(logits, *labels, d.x([3], tf.int32, 3, 8), **{name: d.flag() for name in flags})


@case("EditDistance")
def edit_distance(op, d):
    leading, dtype = d.dims(1, 2), d.pick(tf.int32, tf.string)
    a, b = (sparse(d, True, [*leading, size], dtype) for size in (6, 4))
    return op(*a, *b, normalize=d.flag())
