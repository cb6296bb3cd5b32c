"""What the commands write and where, and files that change under them."""

import io
import json
import os
import shutil
import signal
import subprocess
import time

import numpy as np
import process_models as models
import pytest
from conftest import BUILD, ROOT

SEVEN = ROOT / "examples/digits/seven.npy"
WRITERS = {
    "convert": "convert m --to tflite -o",
    "json": "convert m --to tf --json -o",
    "run": "run m -o",
    "opt": "opt count.mlir -o",
}


@pytest.fixture
def shell(tmp_path):
    """Runs a line in a folder with a SavedModel `m`, `count.mlir` and `in.npz`."""
    shutil.copytree(ROOT / "examples/digits/model", tmp_path / "m")
    (tmp_path / "count.mlir").write_text(models.COUNT)
    np.savez(tmp_path / "in.npz", image=np.load(SEVEN))

    def run(line, status=0):
        env = {**os.environ, "PATH": f"{BUILD.absolute()}:{os.environ['PATH']}"}
        done = subprocess.run(
            ["bash", "-ec", line], cwd=tmp_path, env=env, capture_output=True, timeout=120
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "setup, line",
    [
        ("", "convert count.mlir -o count.mlir"),
        ("", "convert count.mlir -o m/../count.mlir"),
        ("ln -s count.mlir link.mlir", "convert count.mlir -o link.mlir"),
        ("ln -s count.mlir link.mlir", "convert link.mlir -o count.mlir"),
        ("ln count.mlir link.mlir", "convert count.mlir -o link.mlir"),
        ("", "convert count.mlir --to tf -o - >> count.mlir"),
        ("", "convert m -o m/saved_model.pb"),
        ("", "convert m -o m/saved_model.pbtxt"),
        ("", "convert m -o m/variables/new.tflite"),
        ("", "convert m/saved_model.pb --to tf -o m/variables/variables.index"),
        ("mkdir -p m/assets/a; echo > m/assets/a/b; ln m/assets/a/b c", "run m -o c"),
        (
            "mkdir served; cp -r m served/1; cp -r m served/2",
            "run served -o served/1/saved_model.pb",
        ),
        ("", "run m -o out.npz --then -o m/variables/variables.data-00000-of-00001"),
        ("", "run m -i in.npz -o in.npz"),
        (f"cp '{SEVEN}' x.npy", "run m -i image=x.npy -o x.npy"),
        ("", "convert m -i in.npz --to tf -o in.npz"),
        ("", "convert m --quantize int8 --calibration in.npz --to tflite -o in.npz"),
        ("", "convert m --quantize int8 --calibration . --to tflite -o in.npz"),
        ("", "bench m --trace m/saved_model.pb"),
        ("", "opt count.mlir -o count.mlir"),
        ("", "opt -o count.mlir < count.mlir"),
    ],
)
def test_no_output_overwrites_an_input(shell, tmp_path, setup, line):
    shell(setup)
    before = contents(tmp_path)
    assert b"would overwrite" in shell(f"trestle {line}", status=2).stderr
    assert contents(tmp_path) == before


def test_an_output_may_lie_beside_its_source_and_be_the_next_input(shell):
    shell("trestle convert m -o m/model.tflite; trestle convert m -o m/model.tflite")
    shell(
        "trestle run count.mlir -o a.npy --then -i a.npy -o b.npy --then -i b.npy -o a.npy \
           --then -i a.npy"
    )


@pytest.mark.parametrize("writer", WRITERS.values(), ids=WRITERS)
def test_a_descriptor_gets_the_bytes_alone(shell, tmp_path, writer):
    shell(f"trestle {writer} plain; ln -s /dev/stdout link")
    expected = (tmp_path / "plain").read_bytes()
    for name in ("-", "/dev/stdout", "/dev/fd/3 3>&1", "/proc/self/fd/1", "link"):
        done = shell(f"trestle {writer} {name}")
        assert done.stdout == expected
        assert (b"verified" in done.stderr) == ("convert" in writer)
        shell(f"echo old > log; {{ trestle {writer} {name}; echo new; }} >> log")
        assert (tmp_path / "log").read_bytes() == b"old\n" + expected + b"new\n"
    shell(f"mkfifo pipe; cat pipe > piped & trestle {writer} pipe; wait")
    assert (tmp_path / "piped").read_bytes() == expected
    assert not (tmp_path / "-").exists()


def test_a_trace_and_a_summary_part_ways(shell):
    done = shell("trestle bench m --runs 1 --trace -")
    assert json.loads(done.stdout)[0]["ph"] == "X" and b"median" in done.stderr
    done = shell("trestle run m --then -i in.npz -o -")
    assert np.load(io.BytesIO(done.stdout))["digit"] == 7 and done.stdout.startswith(b"PK")
    assert b"digit: int64" in done.stderr


@pytest.mark.parametrize("writer", [*WRITERS.values(), "bench m --runs 1 --trace"])
def test_a_replaced_file_keeps_its_mode_and_its_links(shell, tmp_path, writer):
    out = tmp_path / "m/out"
    shell(f"ln -s m/out link; umask 027; trestle {writer} link")
    assert out.stat().st_mode & 0o7777 == 0o640
    for mode in (0o600, 0o775, 0o444):
        out.chmod(mode)
        inode = out.stat().st_ino
        shell(f"umask 027; trestle {writer} link")
        assert out.stat().st_ino != inode and out.stat().st_mode & 0o7777 == mode
    assert (tmp_path / "link").is_symlink()


def test_a_name_of_the_greatest_length(shell):
    shell(f"trestle run m -o {'x' * 251}.npz")


@pytest.mark.release_only
@pytest.mark.parametrize("number, status", [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
def test_a_signal_leaves_no_partial_file(tmp_path, number, status):
    (tmp_path / "in").write_text("func.func @f() {" + '"tf.NoOp"() : () -> ()\n' * 3_000_000)
    with subprocess.Popen(
        [BUILD / "trestle", "opt", tmp_path / "in", "-o", tmp_path / "out"]
    ) as opt:
        while not list(tmp_path.glob("out*")):
            assert opt.poll() is None
            time.sleep(0.001)
        opt.send_signal(number)
        assert opt.wait() == status
    assert not list(tmp_path.glob("out*"))


@pytest.mark.parametrize(
    "change, flags, is_harmless",
    [
        ("cp v2.tflite live.tflite", "", False),
        ("touch -r live.tflite v2.tflite; cp -p v2.tflite live.tflite", "", False),
        (": > live.tflite", "", False),
        ("mv v2.tflite live.tflite", "", True),
        ("rm live.tflite", "", True),
        (": > live.tflite", "--files copy", True),
    ],
)
def test_a_model_that_changes_under_the_command(shell, tmp_path, change, flags, is_harmless):
    x = np.ones((1, 128), np.float32)
    np.save(tmp_path / "x.npy", x)
    for seed, name in enumerate(["live", "v2"]):
        (tmp_path / "source.mlir").write_text(models.network(models.layers(seed)))
        shell(f"trestle convert source.mlir -o {name}.tflite")
    # The command opens its input once the model is loaded, and before it packs the weights.
    done = shell(
        f"""mkfifo pipe; sleep 0.02; trestle run live.tflite {flags} -i pipe -o y.npy &
            {{ {change}; cat x.npy; }} > pipe; wait $!""",
        status=0 if is_harmless else 1,
    )
    if is_harmless:
        expected = models.apply(models.layers(0), x)
        np.testing.assert_allclose(np.load(tmp_path / "y.npy"), expected, atol=1e-5)
    else:
        assert done.stderr == b"trestle: live.tflite has changed while it was in use\n"
        assert not list(tmp_path.glob("y.npy*"))


@pytest.mark.parametrize("files", ["map", "copy"])
def test_a_conversion_is_of_one_version(shell, tmp_path, files):
    """It reads the model to translate it, and again to verify."""
    for seed, name in enumerate(["live", "v2"]):
        (tmp_path / "source.mlir").write_text(models.network(models.layers(seed)))
        shell(f"trestle convert source.mlir -o {name}.tflite; cp {name}.tflite {name}.saved")
    shell(
        "trestle convert live.saved --to tf -o 0.mlir; trestle convert v2.saved --to tf -o 1.mlir"
    )
    right = {(tmp_path / f"{seed}.mlir").read_bytes() for seed in range(2)}
    shell(f"""
        while [ ! -e stop ]; do
          cp v2.saved live.tflite; sleep 0.01; cp live.saved live.tflite
        done &
        trap 'touch stop; wait' EXIT
        for i in $(seq 40); do
          trestle convert live.tflite --files {files} -o out$i.mlir 2>> errors || [ $? = 1 ]
        done""")
    assert {path.read_bytes() for path in tmp_path.glob("out*")} <= right
    assert "conversion is wrong" not in (tmp_path / "errors").read_text()


def records(texts, size="<i8", data="V8"):
    return np.array([(len(text), text) for text in texts], [("size", size), ("bytes", data)])


def test_strings_keep_their_nuls(trestle, tmp_path):
    model, seven = tmp_path / "echo.mlir", b"\7\0\0\0"
    model.write_text(models.ECHO)
    outputs = trestle.run(model, {"arg0": np.array([seven, b"abcd"], "V4")})
    assert outputs["output0"].tolist() == [seven, b"abcd"] and outputs["output1"].tolist() == [4, 4]
    texts = [seven, b"", b"\0", b"a\0b"]
    for given in (records(texts), records(texts, "u2", "S4")):
        outputs = trestle.run(model, {"arg0": given.reshape(2, 2).T})
        assert outputs["output1"].tolist() == [[4, 1], [0, 3]]
        assert [data[:size] for size, data in outputs["output0"].T.ravel().tolist()] == texts
    assert trestle.run(model, {"arg0": records([b"a", b"bc"])})["output0"].dtype == "S2"

    for size in (9, -1):
        wrong = records([b"a"])
        wrong["size"] = size
        np.save(tmp_path / "wrong.npy", wrong)
        assert "not from 0 to 8" in trestle.refuses("run", model, "-i", tmp_path / "wrong.npy")


def test_what_copying_leaves_in_text_is_named(trestle, tmp_path):
    for name in ("coloured.mlir", "coloured.txt"):
        (tmp_path / name).write_text(models.COUNT.replace("func.func", "\033[1mfunc.func\033[0m"))
        assert "terminal colour codes" in trestle.refuses("run", tmp_path / name)
    (tmp_path / "spaced.mlir").write_text(models.COUNT.replace(" @main", "\u00a0@main"), "utf-8")
    assert "no-break space" in trestle.refuses("run", tmp_path / "spaced.mlir")
