"""How far results may differ. Each function returns what is wrong, or None."""

import numpy as np

from builtin_sweep.values import Quantized

# Of the largest result. A hybrid layer rounds its input, and may then clamp a result of about 4.
FLOAT_SHARE, HYBRID_SHARE = 1e-4, 0.05


def describe(got, wanted, is_wrong):
    if not is_wrong.any():
        return None
    at = np.flatnonzero(is_wrong)[0]
    return f"{is_wrong.sum()} of {got.size} differ: {got.flat[at]}, not {wanted.flat[at]}"


def plain_difference(got, wanted, share):
    """Floats may be off by a share of the largest. Where `wanted` is not finite, any is right."""
    if wanted.dtype.kind not in "fc":
        return describe(got, wanted, np.asarray(got.astype(object) != wanted.astype(object)))
    got, wanted = np.nan_to_num(got, nan=np.nan).astype(np.complex128), wanted.astype(np.complex128)
    is_finite = np.isfinite(wanted)
    allowed = share * np.abs(wanted[is_finite]).max(initial=4 * (share == HYBRID_SHARE)) + 1e-7
    is_wrong = is_finite & ~(np.abs(got - wanted) <= allowed)
    return describe(np.real_if_close(got), np.real_if_close(wanted), is_wrong)


def quantized_difference(got, reals, element):
    """A stored result may be off by two steps, and by a share of the largest real one."""
    reals = np.nan_to_num(reals.astype(np.float64), posinf=1e38, neginf=-1e38)
    slack = (0.02 if element.bits == 8 else 0.005) * np.abs(reals).max(initial=0)
    low, high = (element.stored(reals + sign * slack).astype(int) + 2 * sign for sign in (-1, 1))
    return describe(got, np.asarray(element.stored(reals)), np.asarray((got < low) | (got > high)))


def difference(got, wanted, element, share):
    """`wanted` holds either stored integers, which may be a step apart, or what they stand for."""
    got, wanted = np.asarray(got), np.asarray(wanted)
    if got.shape != wanted.shape:
        return f"the shape is {got.shape}, not {wanted.shape}"
    if not isinstance(element, Quantized):
        return plain_difference(got, wanted, 0.02 if element in ("f16", "bf16") else share)
    if wanted.dtype.kind == "f":
        return quantized_difference(got, wanted, element)
    return describe(got, wanted, np.asarray(abs(got.astype(int) - wanted) > 1))
