"""Each op that runs, against TensorFlow, over types, ranks and attributes."""

import pytest
import tensorflow as tf
from differential import DRAWS, compare
from op_cases import CASES
from tensorflow.compiler.tf2xla.python import xla


@pytest.mark.parametrize("name", sorted(CASES))
def test_op_matches_tensorflow(trestle, name):
    compare(trestle, name, CASES[name], 3 * DRAWS)


def test_dynamic_slices_match_xla(trestle):
    def build(d):
        x, update, starts = d.x([4, 5]), d.x([2, 3]), d.x([2], tf.int32, -1, 6)

        @tf.function(jit_compile=True)
        def compute(x, update, starts):
            return xla.dynamic_slice(x, starts, [2, 3]), xla.dynamic_update_slice(x, update, starts)

        return compute(x, update, starts)

    compare(trestle, "dynamic slices", build, 3 * DRAWS)
