"""The Python module in a real process: files that change, forks, Ctrl-C, NULs and locales."""

import shutil
import subprocess
import textwrap

import process_models as models
import pytest
from conftest import ROOT
from oracles import save, trace

pytestmark = pytest.mark.release_only

PRELUDE = """
import ctypes, locale, multiprocessing, os, pathlib, shutil, signal, subprocess, threading, time
import numpy as np, pytest, trestle
from process_models import *

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job starts without.

def ctrl_c(after=0.1):
    threading.Timer(after, os.kill, (os.getpid(), signal.SIGINT)).start()

def in_child(work):
    child = os.fork()
    if not child:
        signal.alarm(60)
        try:
            work()
        except BaseException:
            import traceback
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
"""


@pytest.fixture
def script(python, checkout):
    shutil.copy(ROOT / "tests/python/process_models.py", checkout)
    return lambda text, **env: python(PRELUDE + textwrap.dedent(text), **env)


@pytest.mark.parametrize("suffix", ["mlir", "tflite", "pb", "pbtxt"])
def test_a_file_may_change_once_it_is_loaded(script, suffix):
    script(f"""
        for version in 1, 2:
            pathlib.Path("source.mlir").write_text(network(layers(version)))
            trestle.convert("source.mlir", f"v{{version}}.{suffix}")
        x = np.ones((1, 128), np.float32)
        for content in pathlib.Path("v2.{suffix}").read_bytes(), b"":
            model = trestle.load(shutil.copy("v1.{suffix}", "live.{suffix}"))
            pathlib.Path("live.{suffix}").write_bytes(content)
            (y,) = model(arg0=x).values()
            np.testing.assert_allclose(y, apply(layers(1), x), atol=1e-5)
    """)


def test_a_saved_model_may_change_before_its_signatures_are_called(script, tf, checkout):
    def write(version):
        root = tf.Module()
        root.weights = w, t = [tf.Variable(layer) for layer in models.layers(version)]
        signatures = {
            "one": trace(lambda x: {"y": x @ w}, x=[1, 128]),
            "many": trace(lambda x: {"y": x @ w}, x=[None, 128]),
            "turned": trace(lambda x: {"y": tf.matmul(x, w, transpose_b=True)}, x=[1, 128]),
            # One holder packs these, and the other reads them as they are.
            "packed": trace(lambda x: {"y": x @ t}, x=[1, 128]),
            "raw": trace(lambda x: {"y": x * t}, x=[1, 128]),
        }
        tf.saved_model.save(root, str(checkout / f"v{version}"), signatures)

    write(1), write(2)
    script("""
        model = trestle.load(shutil.copytree("v1", "live"))
        subprocess.run("cp -r v2/. live", shell=True, check=True)
        x, (w, t) = np.ones((1, 128), np.float32), layers(1)
        expected = {"one": x @ w, "many": x @ w, "turned": x @ w.T, "packed": x @ t, "raw": x * t}
        for name, y in 2 * list(expected.items()):
            np.testing.assert_allclose(model.signatures[name](x=x)["y"], y, atol=1e-5)
            os.truncate("live/variables/variables.data-00000-of-00001", 0)
    """)


def test_owned_weights_are_held_once(script, tf, checkout):
    """Also where a second signature, which is never called, has them too."""
    root = tf.Module()
    root.weights = [tf.Variable(layer) for layer in models.layers(0, count=16, width=1024)]

    def compute(x):
        for layer in root.weights:
            x = tf.tanh(x @ layer)
        return {"y": x}

    signatures = {name: trace(compute, x=[1, 1024]) for name in ("serving_default", "serve")}
    tf.saved_model.save(root, str(checkout / "m"), signatures)
    script("""trestle.convert("m", "m.tflite", no_verify=True)""")
    for path in ("m", "m.tflite"):
        script(f"""
            def megabytes(field):
                status = pathlib.Path("/proc/self/status").read_text()
                return int(status.split(field + ":")[1].split()[0]) >> 10

            before = megabytes("VmRSS")
            model = trestle.load("{path}", max_memory="176M")
            model(x=np.ones((1, 1024), np.float32))
            assert megabytes("VmHWM") - before < 1.5 * 64
        """)


def test_mapping_is_an_option(script):
    script("""
        def is_mapped():
            return "large.tflite" in pathlib.Path("/proc/self/maps").read_text()

        # Small weights are copied either way.
        pathlib.Path("large.mlir").write_text(network(layers(1)))
        trestle.convert("large.mlir", "large.tflite")
        model = trestle.load("large.tflite")
        assert not is_mapped()
        model = trestle.load("large.tflite", files="map")
        assert is_mapped()
        x = np.ones((1, 128), np.float32)
        np.testing.assert_allclose(*model(arg0=x).values(), apply(layers(1), x), atol=1e-5)
    """)


def test_a_load_beside_a_copy_gives_one_version_or_an_error(script, tf, checkout):
    def write(version):
        weights = tf.Variable(models.layers(version, width=512)[0])
        signature = trace(lambda x: {"y": x @ weights}, x=[1, 512])
        save(checkout / f"v{version}", signature, [weights])

    write(1), write(2)
    script("""
        x = np.ones((1, 512), np.float32)
        right = [x @ layers(version, width=512)[0] for version in (1, 2)]
        shutil.copytree("v1", "live")
        copies = "for i in $(seq 100); do cp -r v2/. live; cp -r v1/. live; done"
        with subprocess.Popen(copies, shell=True) as copying:
            while copying.poll() is None:
                try:
                    y = trestle.load("live")(x=x)["y"]
                except trestle.Error:
                    continue
                assert any(np.allclose(y, one, atol=1e-4) for one in right)
    """)


def test_children_and_grandchildren_call_free_and_reload(script):
    script("""
        weights, x = layers(0, width=512), np.ones((1, 512), np.float32)
        text = network(weights).encode()
        held = [trestle.load(text, threads=3), trestle.load(text, threads=3)]

        def check(_=None):
            np.testing.assert_allclose(held[0](arg0=x)["output0"], apply(weights, x), atol=1e-5)

        def family(generations):
            check()
            if generations:
                in_child(lambda: family(generations - 1))
            held.clear()
            held.append(trestle.load(text, threads=2))
            check()

        check()
        time.sleep(0.01)  # The workers fall asleep.
        in_child(lambda: family(1))
        with multiprocessing.get_context("fork").Pool(2) as pool:
            pool.map(check, range(8))
        check()
    """)


def test_a_fork_beside_calls_on_replicas(script):
    script("""
        held, stop = [trestle.load(COUNT_ON_REPLICAS.encode())], threading.Event()

        def call():
            assert held[0](arg0=300, arg1=400)["output0"] == 700

        def keep_calling():
            while not stop.is_set():
                call()

        thread = threading.Thread(target=keep_calling, daemon=True)
        thread.start()
        for _ in range(10):
            in_child(lambda: (call(), held.clear()))
        stop.set()
        thread.join()
    """)


def test_replicas_keep_their_threads_until_the_model_goes(script):
    script("""
        def threads():
            return set(os.listdir("/proc/self/task"))

        def call():
            assert held[0](arg0=300, arg1=400)["output0"] == 700

        before, held = threads(), [trestle.load(COUNT_ON_REPLICAS.encode(), threads=1)]
        call()
        (kept,) = threads() - before
        with pytest.raises(trestle.Error, match="timeout"):
            held[0].signatures["main"].run({"arg0": 1, "arg1": FOR_EVER}, timeout=0.02)
        in_child(lambda: (call(), call(), held.clear()))
        in_child(held.clear)
        call()
        assert threads() - before == {kept}
        held.clear()
        for _ in range(1000):  # The system lists a thread for a moment after it has been joined.
            time.sleep(0.01 * (kept in threads()))
        assert threads() <= before
    """)


def test_a_fork_does_not_wait_for_ever_for_a_write(script):
    script("""
        held = [trestle.load(COUNT_IN_A_VARIABLE.encode())]
        threading.Thread(target=held[0], kwargs={"arg0": FOR_EVER}, daemon=True).start()
        time.sleep(0.2)

        def child():
            with pytest.raises(trestle.Error, match="still writing the model's variables"):
                held.pop()(arg0=1)
            assert trestle.load(COUNT_IN_A_VARIABLE.encode())(arg0=3)["output0"] == 3

        in_child(child)
    """)


def test_ctrl_c_raises_from_whatever_is_under_way(script):
    script("""
        def interrupted(work, *arguments, **options):
            with pytest.raises(KeyboardInterrupt):
                ctrl_c()
                work(*arguments, **options)

        for text in COUNT, COUNT_IN_A_VARIABLE:
            model = trestle.load(text.encode())
            for _ in range(2):
                interrupted(model, arg0=FOR_EVER)
                assert model(arg0=5)["output0"] == 5
        in_child(lambda: interrupted(model, arg0=FOR_EVER))

        # The main thread's own replica has ended, and it waits for the other.
        model = trestle.load(COUNT_ON_REPLICAS.encode())
        interrupted(model, arg0=1, arg1=FOR_EVER)
        assert model(arg0=1, arg1=2)["output0"] == 3

        pathlib.Path("m.mlir").write_text(COUNT)
        interrupted(trestle.convert, "m.mlir", "out.mlir", input={"arg0": FOR_EVER})
        assert not list(pathlib.Path().glob("out.mlir*"))

        os.mkfifo("pipe.mlir")
        writer = os.open("pipe.mlir", os.O_RDWR)
        interrupted(trestle.load, "pipe.mlir")

        # Left alone, this would end with a syntax error.
        long = "func.func @f() {" + '"tf.NoOp"() : () -> ()\\n' * 3_000_000
        with pytest.raises(KeyboardInterrupt) as raised:
            ctrl_c()
            trestle.opt(long)
        assert not raised.value.__context__
    """)


def test_ctrl_c_leaves_other_threads_alone(script):
    script("""
        model, ends = trestle.load(COUNT_IN_A_VARIABLE.encode(), timeout=1), []

        def other():
            with pytest.raises(trestle.Error) as raised:
                model(arg0=FOR_EVER)
            ends.append(str(raised.value))

        thread = threading.Thread(target=other)
        thread.start()
        time.sleep(0.1)
        with pytest.raises(KeyboardInterrupt):
            ctrl_c()
            model(arg0=1)  # It waits for its turn.
        thread.join()
        assert "--timeout" in ends[0]
    """)


def test_the_programs_own_handler_decides(script):
    script("""
        model, other = trestle.load(COUNT.encode(), timeout=1), trestle.load(COUNT.encode())
        seen = []

        def handler(number, frame):
            seen.append(other(arg0=7)["output0"])
            if len(seen) == 2:
                signal.signal(signal.SIGINT, signal.SIG_IGN)
                raise LookupError

        signal.signal(signal.SIGINT, handler)
        with pytest.raises(LookupError):
            ctrl_c(0.1), ctrl_c(0.4)
            model(arg0=FOR_EVER)
        assert seen == [7, 7]
        with pytest.raises(trestle.Error, match="--timeout"):
            ctrl_c()
            model(arg0=FOR_EVER)

        model = trestle.load(COUNT_IN_A_VARIABLE.encode())
        signal.signal(signal.SIGINT, lambda *_: model(arg0=1))
        with pytest.raises(trestle.Error, match="in use by the call that the signal interrupted"):
            ctrl_c()
            model(arg0=FOR_EVER)
    """)


def test_strings_keep_their_nuls(script):
    script(r"""
        echo, seven = trestle.load(ECHO.encode()), b"\7\0\0\0"
        records = np.array([(4, seven), (0, b"")], [("size", "i8"), ("bytes", "S4")])
        for value, expected in [
            ([seven], [seven]),
            (seven, seven),
            (np.bytes_(seven), seven),
            ("a\0", b"a\0"),
            ((b"\0", "é\0", b""), [b"\0", "é\0".encode(), b""]),
            ([[seven], [np.bytes_(b"a\0")]], [[seven], [b"a\0"]]),
            ([np.array([seven], object)], [[seven]]),
            (np.array([seven, b"x"], object), [seven, b"x"]),
            (np.array([seven], "V4"), [seven]),
            (np.array([b"ab", b"c"]), [b"ab", b"c"]),
            (np.array([], object), []),
            (records, [seven, b""]),
        ]:
            assert echo(arg0=value)["output0"].tolist() == expected

        # With fewer than four bytes, the source refuses the input.
        pathlib.Path("m.mlir").write_text('''!i = tensor<1xi32>
          func.func @main(%x: tensor<1x!tf_type.string>) -> !i {
            %size = "tf.StringLength"(%x) : (tensor<1x!tf_type.string>) -> !i
            %less = arith.constant dense<4> : !i
            %at = "tf.Sub"(%size, %less) : (!i, !i) -> !i
            %0 = "tf.Gather"(%size, %at) : (!i, !i) -> !i
            return %0 : !i }''')
        assert trestle.convert("m.mlir", "out.mlir", input={"arg0": [seven]})["verified"]
        with pytest.raises(trestle.Error):
            trestle.convert("m.mlir", "out.mlir", input={"arg0": [seven[:1]]})
    """)


def test_python_refuses_to_overwrite_its_source(script):
    script("""
        shutil.copytree("examples/digits/model", "m")
        with pytest.raises(trestle.Error, match="would overwrite the source"):
            trestle.convert("m", "m/saved_model.pb")
    """)


NUMBERS = """!f = tensor<2xf32>
  !s = tensor<2x!tf_type.string>
  func.func @main(%x: !f, %text: !s) -> (!s, !f, !s) {
    %c = arith.constant dense<[1.5, 1.23456789e-20]> : !f
    %0:2 = tf_device.replicate {n = 2 : i32} {
      %printed = "tf.AsString"(%x) {precision = 1 : i64} : (!f) -> !s
      tf_device.return %printed : !s
    }
    %1 = "tf.StringToNumber"(%text) : (!s) -> !f
    %2 = "tf.Mul"(%1, %c) : (!f, !f) -> !f
    %3 = "tf.StringUpper"(%0#0) : (!s) -> !s
    return %0#1, %2, %3 : !s, !f, !s
  }"""


def test_the_locale_changes_nothing(script, checkout):
    """Turkish has a decimal comma, and a capital of "i" that is not "I"."""
    (checkout / "numbers.mlir").write_text(NUMBERS)
    subprocess.run(["localedef", "-i", "tr_TR", "-f", "ISO-8859-9", checkout / "tr"], check=True)
    script(
        """
        def everything():
            model = trestle.load("numbers.mlir", timeout=100.5)
            outputs = model(arg0=[1.5, np.inf], arg1=["2.5", "INF"])
            results = [array.tolist() for array in outputs.values()]
            results.append(trestle.opt(pathlib.Path("numbers.mlir").read_text()))
            for path in "m.pbtxt", "m.mlir":
                report = trestle.convert("examples/digits/model", path)
                results += [report["errors"], pathlib.Path(path).read_text()]
                image = np.load("examples/digits/seven.npy")
                results.append(trestle.load(path)(image=image)["probabilities"].tolist())
            with pytest.raises(trestle.Error, match=r"stopped after 0\\.25 s"):
                trestle.load(COUNT.encode(), timeout=0.25)(arg0=FOR_EVER)
            with pytest.raises(trestle.Error, match=r"its value 1\\.5 does not fit"):
                trestle.load(COUNT.encode())(arg0=1.5)
            return results

        plain = everything()
        assert plain[:3] == [[b"1.5", b"inf"], [3.75, np.inf], [b"1.5", b"INF"]]
        locale.setlocale(locale.LC_ALL, "tr")
        assert everything() == plain
        assert locale.localeconv()["decimal_point"] == ","
        """,
        LOCPATH=str(checkout),
    )


def test_a_call_has_its_own_timeout_and_is_cancelled_alone(script):
    script("""
        (count,) = trestle.load(COUNT.encode()).signatures.values()
        with pytest.raises(trestle.Error, match="stopped after 0.05 s"):
            count.run({"arg0": FOR_EVER}, timeout=0.05)
        cancellation = trestle.Cancellation()
        threading.Timer(0.2, cancellation.cancel).start()
        for _ in "under way", "afterwards":
            with pytest.raises(trestle.Error, match="cancelled"):
                count.run({"arg0": FOR_EVER}, cancellation=cancellation)
        assert list(count(arg0=3).values()) == [3]
    """)
