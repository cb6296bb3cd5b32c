"""Each op that runs, against TensorFlow, over types, ranks and attributes."""

import pytest
from differential import DRAWS, compare
from op_cases import CASES


@pytest.mark.parametrize("name", sorted(CASES))
def test_op_matches_tensorflow(trestle, name):
    compare(trestle, name, CASES[name], 3 * DRAWS)
