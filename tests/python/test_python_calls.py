"""What a call from Python takes and gives, and who owns the memory."""

import textwrap

import pytest

pytestmark = pytest.mark.release_only

PRELUDE = """
import gc, resource, sys, threading
import numpy as np, pytest, trestle

def same(element):
    text = f"!t = tensor<*x{element}>  func.func @main(%x: !t) -> !t {{ return %x : !t }}"
    model = trestle.load(text.encode())
    return lambda value: model(arg0=value)["output0"]

NEGATE = b'''!t = tensor<?xf32>
  func.func @main(%x: !t) -> (!t, !t, !t) {
    %0 = "tf.Neg"(%x) : (!t) -> !t
    return %0, %0, %x : !t, !t, !t }'''
"""


@pytest.fixture
def script(python):
    return lambda text, **env: python(PRELUDE + textwrap.dedent(text), **env)


def test_outputs_are_the_callers_own(script):
    script("""
        model, held = trestle.load(NEGATE, max_memory="8M"), []
        for step in range(60):
            x = np.arange([0, 3, 1024, 100000][step % 4], dtype=np.float32) + step
            outputs = list(model(arg0=x).values())
            for index, output in enumerate(outputs):
                assert output.flags.c_contiguous and output.flags.aligned
                assert not any(np.shares_memory(output, other) for other in [x, *outputs[:index]])
            outputs[1] *= 2
            held += zip(outputs, [-x, -2 * x, x])
            del held[step]
        del model
        gc.collect()
        for output, expected in held:
            np.testing.assert_array_equal(output, expected)
            output.flags.writeable = False
            output.flags.writeable = True
        thread = threading.Thread(target=held.clear)
        thread.start()
        thread.join()
    """)


def test_an_output_and_its_variable_part_ways(script):
    script("""
        model = trestle.load(b'''!t = tensor<4096xf32>
          !v = tensor<!tf_type.resource<!t>>
          func.func @main(%x: !t) -> !t {
            %v = "tf.VarHandleOp"() {container = "", shared_name = "v"} : () -> !v
            %0 = "tf.Neg"(%x) : (!t) -> !t
            "tf.AssignVariableOp"(%v, %0) : (!v, !t) -> ()
            "tf.AssignAddVariableOp"(%v, %0) : (!v, !t) -> ()
            %1 = "tf.ReadVariableOp"(%v) : (!v) -> !t
            return %1 : !t }''')
        held = [model(arg0=np.full(4096, i, np.float32))["output0"] for i in range(6)]
        assert [set(output) for output in held] == [{-2 * i} for i in range(6)]
    """)


def test_a_loop_of_calls_takes_no_new_memory(script):
    script("""
        model, echo = trestle.load(NEGATE, threads=1), same("!tf_type.string")
        x, word = np.ones(10_000_000, np.float32), "word" * 9
        words = np.array([word], object)

        faults = []
        for _ in range(8):
            outputs = model(arg0=x)
            faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt)
        assert faults[-1] - faults[3] < 20

        def call_in_all_ways():
            for value in (words, [word], word, x[:9], x[:2000], x[:9:2], [word, None]):
                for function in (echo, lambda x: model(arg0=x)):
                    try:
                        function(value)
                    except trestle.Error:
                        pass
            gc.collect()
            return sys.getallocatedblocks(), [sys.getrefcount(item) for item in (x, word, words)]

        blocks, counts = call_in_all_ways()
        gc.freeze()
        for _ in range(300):
            later_blocks, later_counts = call_in_all_ways()
        assert later_counts == counts and later_blocks < blocks + 200
    """)


@pytest.mark.parametrize("limit", ["1G", "2M"])
def test_each_of_many_shapes_gets_its_own_plan(script, limit):
    script(
        """
        import os
        text = b'''!t = tensor<*xf32>
          func.func @main(%x: !t, %y: !t) -> !t {
            %0 = "tf.Neg"(%x) : (!t) -> !t
            %1 = "tf.AddV2"(%0, %y) : (!t, !t) -> !t
            return %1 : !t }'''
        model, rng = trestle.load(text, max_memory=os.environ["LIMIT"]), np.random.default_rng(0)
        for _ in range(12000):
            x, y = (rng.random(rng.integers(0, 7, rng.integers(3)), np.float32) for _ in "xy")
            try:
                expected = y - x
            except ValueError:
                with pytest.raises(trestle.Error, match="broadcast"):
                    model(arg0=x, arg1=y)
            else:
                assert np.array_equal(model(arg0=x, arg1=y)["output0"], expected)
        """,
        LIMIT=limit,
    )


@pytest.mark.parametrize("isa", [{}, {"TRESTLE_ISA": "reference"}])
def test_numbers_in_any_layout(script, isa):
    script(
        """
        import ml_dtypes
        types = dict(f16="f2", f32="f4", f64="f8", i1="?", i8="i1", ui16="u2", i64="i8", ui64="u8")
        types |= {"complex<f32>": "c8", "complex<f64>": "c16", "bf16": ml_dtypes.bfloat16}
        for element, dtype in types.items():
            echo, x = same(element), (np.arange(5005) % 97).astype(dtype).reshape(5, 7, -1)
            shifted = np.frombuffer(b" " + x.tobytes(), dtype, offset=1)
            values = [x, x.T, x[:, ::2], x[:0], x[0, 0, 1], x[0, 0, 1, ...], x[0, 0], shifted]
            if element != "bf16":
                values += [x.astype(x.dtype.newbyteorder()), np.ma.array(x), x[0].tolist()]
            for value in values:
                expected = np.asarray(value).astype("f4" if element == "bf16" else dtype)
                np.testing.assert_array_equal(echo(value), expected, strict=True)
        with pytest.raises(trestle.Error, match="input 'arg0': its type, datetime64"):
            echo(np.zeros(1, "M8[s]"))
        with pytest.raises(trestle.Error, match="input 'arg0'"):
            echo(np.zeros([1] * 13))
        """,
        **isa,
    )


@pytest.mark.parametrize("isa", [{}, {"TRESTLE_ISA": "reference"}])
def test_an_input_of_another_type_is_converted_if_it_fits(script, isa):
    script(
        """
        types = dict(f16="f2", f32="f4", f64="f8", i1="?", i8="i1", ui8="u1", i32="i4", ui64="u8")
        numbers = [1, -1, 2, 0.5, -0.0, 128, 256, 70000, 2**31, 2**40, 1e39, np.inf, np.nan]
        np.seterr(all="ignore")
        for element, dtype in types.items():
            echo = same(element)
            for own in ("?", "i1", "u2", "i8", "f2", "f4", "f8"):
                for number in numbers:
                    x = (np.arange(1100) % 2).astype(own)
                    x[777] = np.float64(number).astype(own)
                    expected = x.astype(dtype)
                    if dtype[0] == "f":
                        fits = np.isfinite(expected[777]) == np.isfinite(x[777])
                    else:
                        fits = expected[777].item() == x[777].item()
                    if fits:
                        np.testing.assert_array_equal(echo(x), expected, strict=True)
                    else:
                        with pytest.raises(trestle.Error, match="does not fit"):
                            echo(x)
        x = np.arange(1100) * (1 + 2j)
        assert np.array_equal(same("complex<f32>")(x), x)
        assert np.array_equal(same("complex<f32>")(x.real), x.real)
        """,
        **isa,
    )


def test_strings_in_any_form(script):
    script(r"""
        echo = same("!tf_type.string")
        texts = ["", "a", "a\0b", "é", "東京", "\U0001f600" * 17, "word " * 4, "x" * 9]
        texts = [*texts, "\x7f\x80"] * 4
        texts += ["abcdefghijklmnopq"[:n] for n in (4, 5, 7, 8, 11, 12, 15, 16, 17)]
        raw = [text.encode() for text in texts]
        mixed = [pair[i // 2 % 2] for i, pair in enumerate(zip(texts, raw))]
        values = [texts, raw, mixed, tuple(mixed), [*map(np.str_, texts)], np.array(raw)]
        values += [np.array(texts, dtype) for dtype in (object, "U", ">U30", "T")]
        for value in values:
            assert echo(value).tolist() == raw
            table = np.asarray(value, getattr(value, "dtype", object)).reshape(5, 9).T
            assert echo(table).T.ravel().tolist() == raw
        for value in (["a", 1], [b"a", None], np.empty(2, object), ["a", bytearray(1)]):
            with pytest.raises(trestle.Error, match="neither numbers nor strings"):
                echo(value)
        for value in (["a", "\ud800"], np.array(["\ud800"]), np.array(["\ud800"], object)):
            with pytest.raises(UnicodeEncodeError):
                echo(value)
    """)
