"""The commands on the demo's model: good calls, arrays in every form, and mistakes."""

import json
import shutil
import zipfile

import numpy as np
import pytest
from conftest import ROOT

MODEL = ROOT / "examples/digits/model"
SEVEN = ROOT / "examples/digits/seven.npy"


@pytest.fixture(scope="module")
def images():
    return np.random.default_rng(0).random((3, 8, 8, 1), np.float32)


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(MODEL, tmp_path / "mon modèle 模型")


def test_the_demo_reads_a_seven(trestle):
    assert "digit: int64[1] = 7\n" in trestle("run", MODEL, "-i", f"image={SEVEN}").stdout


@pytest.mark.parametrize("isa", ["reference", "avx2", None])
@pytest.mark.parametrize("threads", [1, 2])
def test_results_are_tensorflows(trestle, tf, images, isa, threads):
    expected = tf.saved_model.load(str(MODEL)).signatures["serving_default"](image=images)
    env = {"TRESTLE_ISA": isa} if isa else {}
    got = trestle.run(MODEL, {"image": images}, "--threads", threads, env=env)
    assert sorted(got) == sorted(expected)
    np.testing.assert_array_equal(got["digit"], expected["digit"])
    np.testing.assert_allclose(got["probabilities"], expected["probabilities"], atol=1e-5)


@pytest.mark.parametrize(
    "save",
    [
        lambda path, x: np.savez_compressed(path, image=x),
        lambda path, x: np.savez(path, image=np.asfortranarray(x)),
        lambda path, x: np.savez(path, image=x.astype(">f4")),
        lambda path, x: np.savez(path, image=x.astype(np.float64)),
    ],
    ids=["compressed", "fortran", "big_endian", "float64"],
)
def test_arrays_in_any_form(trestle, tmp_path, images, save):
    save(tmp_path / "odd.npz", images)
    trestle("run", MODEL, "-i", tmp_path / "odd.npz", "-o", tmp_path / "out.npz")
    expected = trestle.run(MODEL, {"image": images})["probabilities"]
    np.testing.assert_array_equal(np.load(tmp_path / "out.npz")["probabilities"], expected)


def test_ways_to_name_a_model(trestle, tmp_path, copy):
    shutil.copytree(MODEL, tmp_path / "served/10")
    (tmp_path / "served/9").mkdir()
    (tmp_path / "served/9/saved_model.pb").write_bytes(b"\x08")
    expected = trestle("run", MODEL).stdout
    for path in (copy, copy / "saved_model.pb", tmp_path / "served"):
        assert trestle("--threads", 1, "run", path).stdout == expected


@pytest.mark.parametrize(
    "name, to",
    [
        ("m.mlir", "tf"),
        ("m.mlir", "executor"),
        ("m.pb", "graphdef"),
        ("m.pbtxt", "graphdef"),
        ("m.tflite", "tflite"),
    ],
)
def test_a_converted_model_runs_again(trestle, tmp_path, images, name, to):
    path = tmp_path / name
    report = json.loads(trestle("convert", MODEL, "-o", path, "--to", to, "--json").stdout)
    assert report["verified"] and report["bytes"] == path.stat().st_size
    assert {entry["output"] for entry in report["errors"]} == {"digit", "probabilities"}
    if path.suffix in (".mlir", ".pbtxt"):
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    got, expected = (trestle.run(model, {"image": images}) for model in (path, MODEL))
    np.testing.assert_allclose(got["probabilities"], expected["probabilities"], atol=1e-6)


def test_batch_and_shape_fix_the_inputs(trestle, tmp_path):
    for flags in (["--batch", 5], ["--shape", "image=5x8x8x1"]):
        trestle("convert", MODEL, "-o", tmp_path / "m.mlir", *flags)
        assert "tensor<5x10xf32>" in (tmp_path / "m.mlir").read_text()
    assert "does not fit" in trestle.refuses("run", MODEL, "--shape", "image=1x9x8x1")
    assert "'imag', which is no input" in trestle.refuses("run", MODEL, "--shape", "imag=1")


def test_bench_gives_json(trestle):
    result = json.loads(trestle("bench", MODEL, "--runs", 7, "--json").stdout)
    assert result["runs"] == 7 and 0 < result["min_ms"] <= result["median_ms"] <= result["max_ms"]


def test_the_printed_pipeline_is_one_that_opt_runs(trestle, tmp_path):
    pipeline = trestle("convert", MODEL, "--to", "tf", "--print-pipeline").stdout.strip()
    trestle("convert", MODEL, "--to", "executor", "-o", tmp_path / "graph.mlir")
    text = trestle("opt", tmp_path / "graph.mlir", f"-pass-pipeline={pipeline}").stdout
    assert '"tf.Conv2D"' in text and "tf_executor" not in text


@pytest.mark.parametrize(
    "inputs, message",
    [
        ({}, "the input 'image' is missing"),
        ({"picture": np.zeros((1, 8, 8, 1))}, "no input 'picture'; its inputs are: image"),
        ({"image": np.zeros((8, 8))}, "its shape is [8, 8], but the model takes [?, 8, 8, 1]"),
        ({"image": np.full((1, 8, 8, 1), 1e300)}, "does not fit in float32"),
        ({"image": np.full((1, 8, 8, 1), b"a")}, "it is string, not float32"),
        ({"image": np.array([{}], object)}, "pickle"),
    ],
)
def test_bad_inputs(trestle, tmp_path, inputs, message):
    np.savez(tmp_path / "in.npz", **inputs)
    out = tmp_path / "out.npz"
    assert message in trestle.refuses("run", MODEL, "-i", tmp_path / "in.npz", "-o", out)
    assert not out.exists()


def flip_a_byte(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 4] ^= 1
    path.write_bytes(content)


def truncate(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


DATA = "variables/variables.data-00000-of-00001"


@pytest.mark.parametrize(
    "file, damage, message",
    [
        (DATA, flip_a_byte, "checksum"),
        (DATA, truncate, "truncated"),
        (DATA, lambda path: path.unlink(), "No such file"),
        ("variables/variables.index", truncate, "variables.index"),
        ("variables/variables.index", lambda path: path.unlink(), "variables.index"),
        ("saved_model.pb", truncate, "truncated"),
        ("saved_model.pb", lambda path: path.write_bytes(b""), "empty"),
        ("saved_model.pb", lambda path: path.unlink(), "no saved_model.pb"),
        (
            "saved_model.pb",
            lambda path: path.write_text("version https://git-lfs.github.com/spec/v1\n"),
            "git lfs pull",
        ),
    ],
)
def test_damaged_models(trestle, copy, file, damage, message):
    damage(copy / file)
    assert message in trestle.refuses("run", copy)


def test_files_that_are_no_models(trestle, tmp_path):
    for name in ("model.keras", "model.pt", "model.zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            archive.writestr("config.json", "{}")
    (tmp_path / "model.h5").write_bytes(b"\x89HDF\r\n\x1a\n")
    (tmp_path / "model.onnx").write_bytes(b"\x08\x07")
    for name, remedy in [
        ("model.keras", "model.export"),
        ("model.h5", "model.export"),
        ("model.pt", "PyTorch"),
        ("model.zip", "unpack"),
        ("model.onnx", "ONNX"),
        ("absent", "No such file"),
    ]:
        message = trestle.refuses("run", tmp_path / name)
        assert remedy in message and name in message
    assert "checkpoint" in trestle.refuses("run", MODEL / "variables")


def test_unknown_signature(trestle):
    assert "serving_default" in trestle.refuses("run", MODEL, "-s", "predict")


@pytest.mark.parametrize(
    "words",
    [
        [],
        ["fly"],
        ["run"],
        ["run", MODEL, "--threads", "0"],
        ["run", MODEL, "--to", "tf"],
        ["run", MODEL, "--colour"],
        ["convert", MODEL],
        ["convert", MODEL, "-o", "model.doc"],
        ["convert", MODEL, "-o", "model.mlir", "--to", "onnx"],
    ],
)
def test_wrong_calls(trestle, words):
    done = trestle(*words, status=2)
    assert done.stderr and not done.stdout
