"""The parser and the printer: against mlir-opt, on random values, and at their limits."""

import random
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

MLIR_OPT = "/usr/lib/llvm-19/bin/mlir-opt"
LIT = Path(__file__).parent.parent / "lit"
AS_LISTS = "-mlir-print-elementsattrs-with-hex-if-larger=-1"


def printed(trestle, text, *flags, status=0):
    path = trestle.folder / "in put.mlir"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    done = trestle("opt", path, *flags, status=status)
    return done.stderr if status else done.stdout


def printed_by_mlir(text, *flags):
    return subprocess.run(
        [MLIR_OPT, *flags], input=text, capture_output=True, text=True, check=True
    ).stdout


def constant(data, count, element):
    return f'%0 = arith.constant dense<"0x{data.hex()}"> : tensor<{count}x{element}>\n'


@pytest.mark.parametrize(("element", "size"), [("f16", 2), ("bf16", 2), ("f32", 4), ("f64", 8)])
def test_floats_print_as_in_mlir_and_read_back(trestle, element, size):
    rng = np.random.default_rng(size)
    data = rng.bytes(4000 * size)
    if size > 2:
        short = rng.integers(1, 10**6, 4000) * 10.0 ** rng.integers(-12, 8, 4000)
        data += short.astype(f"f{size}").tobytes()
    text = constant(data, len(data) // size, element)
    lists = printed(trestle, text, AS_LISTS)
    assert lists.split(", ") == printed_by_mlir(text, AS_LISTS).split(", ")
    assert data.hex().upper() in printed(trestle, lists)


@pytest.mark.parametrize("flags", [[], ["-mlir-print-op-generic"]])
def test_structure_prints_as_in_mlir(trestle, flags):
    text = (LIT / "text" / "names.mlir").read_text().replace('"tf.', '"other.')
    flags = ["-allow-unregistered-dialect", *flags]
    assert printed(trestle, text, *flags) == printed_by_mlir(text, *flags)


def test_print_parse_print_is_stable(trestle):
    flags = ["-allow-unregistered-dialect", "-split-input-file"]
    texts = [path.read_text() for path in sorted(LIT.rglob("*.mlir"))]
    valid = [text for text in texts if not re.search("expected-|RUN: (not|sed)", text)]
    custom = printed(trestle, "\n// -----\n".join(valid), *flags)
    generic = printed(trestle, custom, *flags, "-mlir-print-op-generic")
    assert printed(trestle, custom, *flags) == custom
    assert printed(trestle, generic, *flags, "-mlir-print-op-generic") == generic


def test_crlf_and_bom_change_nothing(trestle):
    text = (LIT / "text" / "errors.mlir").read_bytes()
    saved = b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")
    printed(trestle, saved, "-split-input-file", "-verify-diagnostics")
    assert printed(trestle, saved, "-split-input-file", status=1) == printed(
        trestle, text, "-split-input-file", status=1
    )


def test_a_carriage_return_ends_a_comment(trestle):
    assert "@kept" in str(printed(trestle, b"// A comment.\rfunc.func private @kept()\r"))


DEEP = 100_000
TOO_DEEP = {
    "regions": '"tf.Op"() ({' * DEEP,
    "types": '"tf.Op"() : () -> ' + "tuple<" * DEEP,
    "attributes": '"tf.Op"() {a = ' + "[" * DEEP,
    "elements": '"tf.Op"() {a = dense<' + "[" * DEEP,
    "locations": '"tf.Op"() : () -> () loc(' + '"a"(' * DEEP,
    "aliases": "#a0 = 1\n" + "".join(f"#a{i + 1} = [#a{i}]\n" for i in range(2000)),
}


@pytest.mark.parametrize("kind", TOO_DEEP)
def test_deep_nesting_is_refused(trestle, kind):
    assert "deeper than the limit of 1000" in printed(trestle, TOO_DEEP[kind], status=1)


def test_nesting_below_the_limit_is_printed(trestle):
    text = '"tf.Op"() ({' * 990 + "}) : () -> ()" * 990
    assert printed(trestle, text).count("tf.Op") == 990


def test_aliases_that_double_are_refused(trestle):
    text = "!t0 = i1\n" + "".join(f"!t{i + 1} = tuple<!t{i}, !t{i}>\n" for i in range(60))
    assert "alias expands to more than the limit" in printed(trestle, text, status=1)


def test_damaged_text_is_refused_without_a_crash(trestle):
    rng = random.Random(0)
    texts = [
        path.read_text()
        for area in ("text", "lite")
        for path in sorted((LIT / area).glob("*.mlir"))
    ]
    pieces = []
    for _ in range(3000):
        text = rng.choice(texts)
        start, other = rng.randrange(len(text)), rng.randrange(len(text))
        pieces.append(
            text[:start] + text[other : other + rng.randrange(4)] + text[start + rng.randrange(4) :]
        )
    assert "error: " in printed(trestle, "\n// -----\n".join(pieces), "-split-input-file", status=1)
