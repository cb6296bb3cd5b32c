"""Ops on strings against TensorFlow, on text of any script, invalid UTF-8 and odd attributes."""

import itertools
import unicodedata

import numpy as np
import pytest
import tensorflow as tf
from differential import SEED
from string_cases import ODD_TEXT, compare_strings, random_texts
from tensorflow import raw_ops as raw


def test_case_of_each_character(trestle):
    # Python 3.11 has Unicode 14, as the oldest libunistring that we support does.
    known = [chr(code) for code in range(1, 0x1F200) if unicodedata.category(chr(code))[0] != "C"]
    known = [char for char in known if unicodedata.ucd_3_2_0.category(char) != "Lo"]
    # Unicode 16 has given these an upper case.
    known = [char for char in known if char not in "ƛɤꟓꟕʕ"]
    texts = [f"{char} {char}Σ aΣ{char}".encode() for char in known]
    cases = {"lower": lambda x: tf.strings.lower(x, "utf-8")}
    compare_strings(trestle, texts, cases | {"upper": lambda x: tf.strings.upper(x, "utf-8")})


def test_ops_on_each_string(trestle):
    cases = {"strip": tf.strings.strip, "hash": lambda x: tf.strings.to_hash_bucket_fast(x, 99991)}
    cases["strong hash"] = lambda x: tf.strings.to_hash_bucket_strong(x, 99991, [1, 2**62])
    for op, encoding in itertools.product([tf.strings.lower, tf.strings.upper], ["", "utf-8"]):
        cases[op.__name__, encoding] = lambda x, op=op, encoding=encoding: op(x, encoding)
    for unit in ("BYTE", "UTF8_CHAR"):
        cases["length", unit] = lambda x, unit=unit: tf.strings.length(x, unit)
    for width, fill in itertools.product([-1, 0, 9], ["", "0", "-"]):
        cases[width, fill] = lambda x, w=width, fill=fill: tf.as_string(x, width=w, fill=fill)
    cases["join"] = lambda x: tf.strings.join([x, "é", x], b"\0")
    cases["sort"] = lambda x: tf.unique(x)
    compare_strings(trestle, random_texts(300), cases)


def test_split(trestle):
    cases = {}
    for separator in ["", " ", ",", ",,", ", ", "é", b"\xc3", b"\0"]:
        for most in (-2, -1, 0, 1, 2):
            cases[separator, most] = lambda x, s=separator, n=most: raw.StringSplitV2(
                input=x, sep=s, maxsplit=n
            )
        for skips in (False, True):
            cases[separator, str(skips)] = lambda x, s=separator, skips=skips: raw.StringSplit(
                input=x, delimiter=s, skip_empty=skips
            )
    compare_strings(trestle, random_texts(200, [*ODD_TEXT, *[b",", b" "] * 8]), cases)


@pytest.mark.parametrize("unit", ["BYTE", "UTF8_CHAR"])
def test_substring(trestle, unit):
    texts = [b"a" + text + b"bc" for text in random_texts(100)] + [b"\x80\x80ab", b"\x80a\x80b"]
    cases = {
        (start, count): lambda x, start=start, count=count: tf.strings.substr(x, start, count, unit)
        for start in range(-3, 4)
        for count in (-2, -1, 0, 1, 2, 2**31 - 1)
    }
    compare_strings(trestle, texts, cases, may_refuse=True)
    beyond = {start: lambda x, s=start: tf.strings.substr(x, s, 1, unit) for start in range(-3, 4)}
    compare_strings(trestle, ["é".encode()], beyond, may_refuse=True)


@pytest.mark.parametrize("splits", [[0, 0, 1, 3, 7], [0, 0, 0], [0]])
def test_ngrams(trestle, splits):
    cases = {
        options: lambda x, o=options: raw.StringNGrams(
            data=x,
            data_splits=splits,
            separator="é",
            ngram_widths=o[0],
            left_pad="<",
            right_pad="",
            pad_width=o[1],
            preserve_short_sequences=o[2],
        )
        for options in itertools.product([(1,), (3, 2), (5,), ()], [-1, 0, 1, 6], [False, True])
        if options[1:] != (-1, True)
    }
    compare_strings(trestle, random_texts(7)[: splits[-1]], cases)


@pytest.mark.parametrize("dims", [(2, 3), (2, 0), (0, 2), ()])
def test_reduce_join(trestle, dims):
    cases = {
        (axes, keeps): lambda x, axes=axes, keeps=keeps: raw.ReduceJoin(
            inputs=tf.reshape(x, dims),
            reduction_indices=tf.constant(axes, tf.int32),
            keep_dims=keeps,
            separator="·",
        )
        for axes in [(), (0,), (-1,), (0, 1), (1, 0)][: 5 if dims else 1]
        for keeps in (False, True)
    }
    compare_strings(trestle, random_texts(6)[: int(np.prod(dims))], cases)


def test_to_number(trestle):
    texts = ["", " ", "-0x10", "0x1p3", "0x", "1e", "1e50", "-1e-400", "nan(1)", "infinity", "+1"]
    texts += ["+-1", "- 1", "\t1\n", "1\0 ", "1.", "1f", "-0", "010", "1,5", "١", "2147483648"]
    texts += [
        "-",
        "-.",
        ".",
        "1.2.3",
        "--1",
        "1.0",
        "2147483647",
        "-2147483649",
        "9" * 18,
        "9" * 19,
    ]
    texts += ["-2147483648", "18446744073709551615", "1.00000005960464477539062500001"]
    cases = {
        (text, dtype): lambda x, i=index, dtype=dtype: tf.strings.to_number(x[i], dtype)
        for index, text in enumerate(texts)
        for dtype in (tf.float32, tf.float64, tf.int32, tf.int64, tf.uint32, tf.uint64)
    }
    compare_strings(trestle, [text.encode() for text in texts], cases, may_refuse=True)


def test_decimals_are_read_exactly(trestle):
    rng = np.random.default_rng(SEED)
    low = np.float32(rng.normal(size=1500) * 10.0 ** rng.integers(-3, 12, 1500))
    halfway = (low.astype(float) + np.nextafter(low, np.inf)) / 2
    texts = [(b"%.20f" % value)[: rng.choice([3, 8, 16, 17, 18, 19])] for value in halfway]
    cases = {t: lambda x, t=t: tf.strings.to_number(x, t) for t in (tf.float32, tf.float64)}
    cases = {t: lambda x, read=read: tf.as_string(read(x), 17, True) for t, read in cases.items()}
    compare_strings(trestle, [*texts, b"-0.0", b".5", b"-.5", b"9007199254740993"], cases)


def test_decimals_round_as_in_printf(trestle):
    rng = np.random.default_rng(SEED)
    ties = rng.integers(-999, 999, 200) / 2.0 ** rng.integers(0, 14, 200)
    floats = np.array([*ties, 5e-324, *rng.normal(size=400) * 10.0 ** rng.integers(-20, 21, 400)])
    cases = {}
    for dtype, digits in itertools.product(("float32", "float64"), (-1, 0, 1, 2, 7, 18, 19)):
        for width, fill in [(-1, ""), (9, ""), (32, "0"), (33, "0")]:
            style = {"precision": digits, "width": width, "fill": fill}
            cases[dtype, str(style)] = lambda x, dtype=dtype, style=style: (
                x,
                tf.as_string(floats.astype(dtype), **style),
            )
    for dtype in ("int8", "int32", "int64", "uint64"):
        ends = np.array([np.iinfo(dtype).min, np.iinfo(dtype).max, 0, 9, 10], dtype)
        cases[dtype] = lambda x, ends=ends: (
            x,
            tf.as_string(ends),
            tf.as_string(ends, width=6, fill="0"),
        )
    compare_strings(trestle, [b""], cases)


def test_as_string(trestle):
    numbers = [0, -0.0, 1.5, 2.5, -7, 100, *np.random.default_rng(SEED).normal(0, 30, 9)]
    styles = [{}, {"width": 0, "fill": "+"}, *({"width": 12, "fill": fill} for fill in " -0#")]
    float_styles = [{"shortest": True}, {"precision": 0}, {"scientific": True, "precision": 3}]
    cases = {}
    for dtype in (
        "bool int8 uint8 int16 uint32 int64 uint64 half bfloat16 float32 float64"
    ).split():
        is_float = tf.as_dtype(dtype).is_floating
        values = [*numbers, np.nan, -np.inf, 1e20, 1e-7] if is_float else np.abs(numbers)
        for style in styles + float_styles * is_float:
            cases[dtype, str(style)] = lambda x, v=values, dtype=dtype, style=style: (
                x,
                tf.as_string(tf.cast(tf.constant(v, tf.float64), dtype), **style),
            )
    compare_strings(trestle, [b""], cases)
