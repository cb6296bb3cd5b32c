"""Damaged files, limits and failures to write. TRESTLE_MUTATIONS sets how many files are tried."""

import os
import resource
import shutil
import signal
import subprocess

import numpy as np
import pytest
from conftest import BUILD, ROOT, Trestle
from oracles import chain_of_nodes

MODEL = ROOT / "examples/digits/model"
MUTATIONS = int(os.environ.get("TRESTLE_MUTATIONS", "12"))
FILES = ["m.tflite", "m.pb", "m.pbtxt", "m.mlir", "m/saved_model.pb", "m/variables/variables.index"]

SPIN = """
func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %0 = "tf.WhileRegion"(%x) ({
  ^bb0(%y: tensor<f32>):
    %go = "tf.IsFinite"(%y) : (tensor<f32>) -> tensor<i1>
    "tf.Yield"(%go) : (tensor<i1>) -> ()
  }, {
  ^bb0(%y: tensor<f32>):
    %next = "tf.Cos"(%y) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%next) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<f32>) -> tensor<f32>
  return %0 : tensor<f32>
}
"""


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    shutil.copytree(MODEL, folder / "m")
    for name in FILES[:4]:
        Trestle(folder)("convert", MODEL, "-o", folder / name)
    return folder


def mutate(content, rng):
    if rng.random() < 0.2:
        return content[: rng.integers(len(content))]
    changed = bytearray(content)
    # Most of a file is weights, whose bytes mean little. Both ends hold more structure.
    spots = np.concatenate([rng.integers(len(content), size=3), rng.integers(-1500, 1500, size=3)])
    for spot in rng.permutation(spots)[: rng.integers(1, 4)]:
        changed[spot % len(content)] ^= int(rng.choice([1 << rng.integers(8), rng.integers(256)]))
    return bytes(changed)


@pytest.mark.parametrize("name", FILES)
def test_damage_never_crashes(originals, tmp_path, name):
    shutil.copytree(originals / "m", tmp_path / "m")
    content = (originals / name).read_bytes()
    model = tmp_path / name.split("/")[0]
    for seed in range(MUTATIONS):
        (tmp_path / name).write_bytes(mutate(content, np.random.default_rng(seed)))
        for words in (["run"], ["convert", "-o", tmp_path / "out.tflite"], ["inspect"]):
            command = [BUILD / "trestle", *words, model, "--max-memory", "1G"]
            done = subprocess.run(command, capture_output=True, timeout=60)
            assert done.returncode in (0, 1), (seed, words[0], done.stderr[-3000:])
            assert done.returncode == 0 or done.stderr


@pytest.mark.parametrize(
    "target",
    ["mlir", "passes", "pbtxt", "pb", "tflite", "saved_model", "bundle", "npy", "regex", "chunked"],
)
def test_fuzz_targets_replay_their_corpus(originals, tmp_path, target):
    seeds = {
        "saved_model": originals / FILES[4],
        "bundle": originals / FILES[5],
        "passes": originals / "m.mlir",
        "regex": ROOT / "tests/fuzz/corpus/regex/classes",
        "chunked": ROOT / "tests/fuzz/corpus/chunked/nested",
        "npy": ROOT / "examples/digits/seven.npy",
    }
    files = [seeds.get(target, originals / f"m.{target}")]
    files += sorted((ROOT / "tests/fuzz/corpus" / target).glob("*"))
    env = {"FUZZ_TARGET": target, "FUZZ_MODEL": str(shutil.copytree(MODEL, tmp_path / "m"))}
    done = subprocess.run([BUILD / "fuzz", *files], env={**os.environ, **env}, capture_output=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("model", sorted((ROOT / "tests/fuzz/ops").iterdir()), ids=lambda x: x.stem)
def test_decoders_take_damaged_bytes(tmp_path, model):
    files = sorted((ROOT / "tests/fuzz/corpus" / model.stem).iterdir())
    rng = np.random.default_rng(0)
    for index, seed in enumerate(files * 40):
        data = np.frombuffer(seed.read_bytes(), np.uint8).copy()
        data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
        files.append(tmp_path / str(index))
        files[-1].write_bytes(data[: rng.integers(4 * len(data))].tobytes())
    env = {**os.environ, "FUZZ_TARGET": model.stem}
    done = subprocess.run([BUILD / "fuzz", *files], env=env, capture_output=True)
    assert done.returncode == 0, done.stderr[-3000:]


def test_timeout(trestle, tmp_path):
    (tmp_path / "spin.mlir").write_text(SPIN)
    for words in (["run"], ["convert", "-o", tmp_path / "out.mlir"]):
        message = trestle.refuses(*words, tmp_path / "spin.mlir", "--timeout", 0.2)
        assert message == "trestle: stopped after 0.2 s, the limit of --timeout\n"
    assert not (tmp_path / "out.mlir").exists()


def test_ctrl_c(tmp_path):
    os.mkfifo(tmp_path / "spin.mlir")
    with subprocess.Popen(
        [BUILD / "trestle", "run", tmp_path / "spin.mlir"], stderr=subprocess.PIPE
    ) as run:
        (tmp_path / "spin.mlir").write_text(SPIN)  # Returns once the command is reading it.
        run.send_signal(signal.SIGINT)
        assert b"nterrupted" in run.stderr.read()
        assert run.wait() == 130


def test_max_memory(trestle):
    message = trestle.refuses("run", MODEL, "--batch", 200000, "--max-memory", "32M")
    assert "out of memory: the limit is 32 MiB" in message


def test_growth_by_inlining_is_limited(trestle, tmp_path):
    lines = ['func.func private @f0() { "tf.NoOp"() : () -> ()\n return }']
    for level in range(1, 40):
        call = f"call @f{level - 1}() : () -> ()\n"
        lines.append(f"func.func {'private' * (level < 39)} @f{level}() {{ {call} {call} return }}")
    (tmp_path / "bomb.mlir").write_text("\n".join(lines))
    assert "inlining may copy at most" in trestle.refuses("run", tmp_path / "bomb.mlir")


def test_a_long_chain_of_calls_is_inlined_in_parts(trestle, tmp_path):
    type = "tensor<i32>"
    signature = f"(%x: {type}) -> {type}"
    lines = [f"func.func private @f0{signature} {{ return %x : {type} }}"]
    for level in range(1, 4501):
        lines += [
            f"func.func {'private' * (level < 4500)} @f{level}{signature} {{",
            f"%0 = call @f{level - 1}(%x) : ({type}) -> {type}",
            f'%1 = "tf.AddV2"(%0, %x) : ({type}, {type}) -> {type}',
            f"return %1 : {type} }}",
        ]
    (tmp_path / "chain.mlir").write_text("\n".join(lines))
    inlined = tmp_path / "inlined.mlir"
    trestle("opt", tmp_path / "chain.mlir", "-inline=default-pipeline=", "-o", inlined)
    assert inlined.read_text().count("call @") == 4
    assert trestle.run(tmp_path / "chain.mlir", {"arg0": 2})["output0"] == 9002


@pytest.mark.parametrize(
    "words", [["convert", "-o", "out.tflite"], ["run", "--batch", "99", "-o", "out.npz"]]
)
def test_a_full_disk_leaves_the_old_file(tmp_path, words):
    (tmp_path / words[-1]).write_text("old")
    done = subprocess.run(
        [BUILD / "trestle", *words, MODEL],
        cwd=tmp_path,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    assert done.returncode == 1 and words[-1].encode() in done.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(words[-1], "old")]


@pytest.mark.release_only
def test_a_long_chain_needs_no_deep_stack(trestle, tmp_path):
    nodes = list(chain_of_nodes(100000, ["AddV2"], "DT_INT32"))
    (tmp_path / "chain.pbtxt").write_text("\n".join(reversed(nodes)))
    assert trestle.run(tmp_path / "chain.pbtxt", {"n0": 2})["n100000"] == 200002
