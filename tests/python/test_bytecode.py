"""Serialised StableHLO: portable artifacts, jax.export files and tf.XlaCallModule. JAX judges."""

import json
import os
import re
import shutil
import subprocess
from functools import cache

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pytest
from conftest import BUILD, ROOT
from jax import lax
from jax.experimental import jax2tf
from jax.interpreters.mlir import make_ir_context
from jaxlib.mlir.dialects import stablehlo
from oracles import normal_numbers, plain_litert, save, save_x_to_y, trace
from test_safety import mutate
from test_stablehlo import HELPERS, assert_close

RNG = np.random.default_rng(0)
normal = normal_numbers(RNG)
KERNEL = normal(3, 3, 3, 4)


def inputs_of_size(b, n):
    return {
        "x": normal(b, 7),
        "s": normal(b, n, 4),
        "ids": RNG.integers(0, 3, b, np.int32),
        "image": normal(b, n, 6, 3),
        "m": normal(b, 4, 4) + 3 * np.eye(4, dtype=np.float32)[::-1],
    }


def symbolic_specs():
    sizes = dict(
        zip((11, 13), jax.export.symbolic_shape("b, n", constraints=["n >= 2"]), strict=True)
    )
    return {
        name: jax.ShapeDtypeStruct([sizes.get(size, size) for size in array.shape], array.dtype)
        for name, array in inputs_of_size(*sizes).items()
    }


# Each group is one program, with a result for each line.
SYMBOLIC = {
    "for LiteRT too": """
        x[:, 1:3] + x[::-1, ::-2][:, :2] + x[ids, ids][:, None] + x[ids][:, :2]
        x.at[ids].add(1.0) + x.at[:, 2].set(x[:, 0])
        jnp.take_along_axis(s, jnp.argsort(s, 1), 1)
        jax.vmap(lambda row, i: lax.dynamic_slice(row, (i,), (3,)))(x, ids)
        s.argmax(1) + s.argmin(2)[:, :1] + lax.top_k(x, 4)[1]
        nn.softmax(s, 1) + nn.standardize(s) + nn.gelu(s, False) + nn.sigmoid(s) + jnp.cumsum(s, 1)
        nn.dot_product_attention(s[:, :, None], s[:, :, None], s[:, :, None], is_causal=True)
        lax.pad(s, 1.5, [(1, -1, 2), (-1, 0, 1), (0, -1, 0)])
        jnp.concatenate([x, x * 2])[: x.shape[0], 1:3] + jnp.tanh(x)[:, 2:4]
        lax.scan(lambda h, row: (h + row, h), x[:, 0], x.T, reverse=True)[1]
        lax.scan(lambda h, row: (jnp.tanh(h + row), h), s[:, 0], s.swapaxes(0, 1))[1]
        conv(image, kernel, (2, 2), "SAME", dimension_numbers=NHWC)
        lax.conv_transpose(image[:, :2], kernel, (2, 2), "SAME")
        max_pool(image, (1, 2, 2, 1), (1, 2, 2, 1), "SAME")
        max_pool(s, (1, 2, 1), (1, 1, 1), "SAME") + sum_pool(s, (1, s.shape[1], 1), (1, 1, 1), "VALID")
    """,  # noqa: E501
    "regions and bits": """
        jnp.lexsort((x[:, 0], ids)) + lax.reduce(ids, 5, lambda a, b: a ^ b, [0])
        jnp.where(x > 1, jnp.nan, x).argmax(1)
        lax.top_k(x.T, x.shape[0])[0]
        lax.approx_min_k(x, 2)[1]
        jax.grad(lambda v: max_pool(v, (1, 2), (1, 2), "VALID").sum())(x)
        lax.rng_bit_generator(jnp.uint32([1, 2, 2**32 - 1, 4]), x.shape)[1]
        lax.rng_bit_generator(jnp.uint32([1, 2, 2**32 - 1, 4]), (3, 5))[0]
    """,
    "LAPACK": """
        jnp.linalg.inv(m) + jnp.linalg.cholesky(m @ m.mT)
        lax.linalg.triangular_solve(m + 9, m, left_side=False, transpose_a=True)
        lax.linalg.lu(m[..., :3])[0]
        lax.linalg.lu(m[:, :3])[1]
        jnp.linalg.qr(m[..., :3], "complete")[0] + jnp.linalg.qr(m)[1]
        jnp.linalg.eigvalsh(m @ m.mT) + jnp.linalg.svd(m, compute_uv=False)
        abs(jnp.linalg.eigh(m + jnp.diag(jnp.arange(4.0) * 9), "U", False)[1])
        jnp.linalg.pinv(m[:, :3])
        (lambda w, v: ((v * w[:, None] ** 2) @ v.mT.conj()).real)(*jnp.linalg.eig(m))
        abs(lax.linalg.eig(m, compute_right_eigenvectors=False)[1]).sum(2)
        lax.linalg.tridiagonal_solve(x[:, :4] * jnp.arange(4), x[:, 1:5] + 9, x[:, 3:] * jnp.arange(4)[::-1], m)
    """,  # noqa: E501
}


@pytest.mark.parametrize("name", SYMBOLIC)
def test_symbolic_sizes_stay_open(trestle, name):
    lines = [line.strip() for line in SYMBOLIC[name].strip().splitlines()]

    @jax.jit
    def function(**arrays):
        return [eval(line, HELPERS | arrays | {"kernel": KERNEL}) for line in lines]

    path = trestle.folder / "model.jax"
    path.write_bytes(jax.export.export(function)(**symbolic_specs()).serialize())
    inputs = inputs_of_size(3, 5)
    results = {"here": trestle.run(path, inputs)}
    fixed = ["--batch", 3, "--shape", "s=3x5x4", "--shape", "image=3x5x6x3"]
    results["with fixed shapes"] = trestle.run(path, inputs, *fixed)
    trestle("convert", path, "-o", path.with_suffix(".mlirbc"))
    results["as an artifact"] = trestle.run(path.with_suffix(".mlirbc"), inputs)
    if "LiteRT" in name:
        assert (
            "unverified" not in trestle("convert", path, "-o", path.with_suffix(".tflite")).stdout
        )
        results["in LiteRT"] = plain_litert(path.with_suffix(".tflite")).get_signature_runner()(
            **inputs
        )
    for index, expected in enumerate(function(**inputs)):
        for where, outputs in results.items():
            assert_close(outputs[f"output{index}"], expected, f"{where}: {lines[index]}")


def small_network(x, ids):
    hidden = jnp.tanh(
        lax.conv_general_dilated(x, KERNEL, (1, 2), "SAME", None, None, HELPERS["NHWC"])
    )
    rows = hidden.reshape(-1, 4) @ KERNEL[0, 0].T
    mask = np.arange(3) != 1
    return lax.fori_loop(
        0, 2, lambda _, v: jnp.exp(-v * mask), jnp.sort(rows[ids], 1).at[ids].add(1)
    )


@cache
def exported_network():
    inputs = {"arg0": normal(2, 4, 5, 3), "arg1": np.int32([3, 0, 1, 1])}
    function = jax.jit(small_network)
    return jax.export.export(function)(*inputs.values()), inputs, function(*inputs.values())


# These have versions 0, 1, 3, 4 and 6 of the container, and old and new versions of the ops.
OLD_RELEASES = ["0.9.0", "0.10.0", "0.12.0", "0.14.0", "1.0.0", "1.8.0"]


@pytest.mark.parametrize("release", OLD_RELEASES)
def test_jax_reads_the_module_that_we_serialize_for_any_release(trestle, release):
    exported, path = exported_network()[0], trestle.folder / "call.mlir"
    theirs = stablehlo.serialize_portable_artifact_str(exported.mlir_module(), release)
    escaped = "".join(f"\\{byte:02X}" for byte in theirs)
    attributes = f'Sout = [], version = 9, module = "{escaped}"'
    path.write_text(f'"tf.XlaCallModule"() {{{attributes}}} : () -> ()')
    passes = "-tf-xla-call-module-deserialization", "-tf-xla-call-module-serialization"
    escaped = re.search(r'module = "([^"]*)"', trestle("opt", path, *passes).stdout)[1]
    ours = re.sub(
        rb"\\(\\|..)", lambda m: bytes.fromhex(m[1].decode().replace("\\", "5C")), escaped.encode()
    )
    assert ours[:5] == theirs[:5] and release.encode() in ours[:40]

    def ops_of(artifact):
        with make_ir_context() as context:
            text = str(stablehlo.deserialize_portable_artifact(context, artifact))
        return sorted(line.strip() for line in text.splitlines() if "stablehlo." in line)

    assert ops_of(ours) == ops_of(theirs)


@pytest.mark.parametrize("release", [*OLD_RELEASES, stablehlo.get_current_version()])
def test_an_artifact_for_any_release_gives_the_same(trestle, release):
    exported, inputs, expected = exported_network()
    path = trestle.folder / "model.mlirbc"
    path.write_bytes(stablehlo.serialize_portable_artifact_str(exported.mlir_module(), release))
    assert release.encode() in path.read_bytes()[:40]
    assert_close(trestle.run(path, inputs)["output0"], expected)


def test_leaves_are_named_by_their_paths_and_platforms_are_chosen(trestle):
    def function(params, unused, *, scale):
        chosen = lax.platform_dependent(params["w"][1], cpu=jnp.sin, default=jnp.cos)
        return {"total": params["w"][0] * scale, "pair": (chosen, None, jnp.linalg.inv(chosen))}

    a, b, scale = normal(2, 2), normal(2, 2), np.float32(3)
    arguments = ({"w": [a, b]}, np.int8([1, 2]))
    exported = jax.export.export(jax.jit(function), platforms=["cuda", "cpu"])(
        *arguments, scale=scale
    )
    (path := trestle.folder / "model").write_bytes(exported.serialize())
    got = trestle.run(path, {"arg0.w.0": a, "arg0.w.1": b, "arg1": arguments[1], "scale": scale})
    assert list(got) == ["pair.0", "pair.2", "total"]
    for ours, theirs in zip(
        got.values(), jax.tree.leaves(exported.call(*arguments, scale=scale)), strict=True
    ):
        assert_close(ours, theirs)


def test_sizes_that_break_the_specification_are_an_error(trestle):
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("2 * b"), np.float32)
    path = trestle.folder / "model.jax"
    path.write_bytes(jax.export.export(jax.jit(lambda x: x.reshape(2, -1)))(spec).serialize())
    assert trestle.run(path, {"arg0": normal(6)})["output0"].shape == (2, 3)
    np.save(odd := trestle.folder / "odd.npy", normal(5))
    assert "polymorphic shapes specification" in trestle.refuses("run", path, "-i", f"arg0={odd}")


def test_a_saved_model_as_keras_on_jax_writes_it(trestle, tf):
    weights, mean = tf.Variable(normal(5, 3)), tf.Variable(normal(3))

    def layer(weights, mean, x):
        hidden = jax2tf.call_tf(tf.math.softplus, call_tf_graph=True)(mean)
        return jax.nn.gelu(x @ weights - hidden, approximate=False), mean

    def serve(x):
        shapes = [None, None, "b, 5"]
        y, same_mean = jax2tf.convert(layer, polymorphic_shapes=shapes, with_gradient=False)(
            weights, mean, x
        )
        mean.assign(same_mean)
        return {"y": y}

    saved = save(trestle.folder / "saved", trace(serve, x=[None, 5]), [weights, mean])
    x = normal(4, 5)
    expected = jax.nn.gelu(x @ weights.numpy() - jax.nn.softplus(mean.numpy()), approximate=False)
    assert_close(trestle.run(saved, {"x": x})["y"], expected)
    path = trestle.folder / "model.tflite"
    assert json.loads(trestle("convert", saved, "-o", path, "--json").stdout)["verified"]
    assert_close(plain_litert(path).get_signature_runner()(x=x)["y"], expected)
    ops = json.loads(trestle("inspect", path, "--json").stdout)["ops"]
    assert {op["name"] for op in ops} == {"tfl.fully_connected", "tfl.gelu"}


def test_jax_loads_what_we_write(trestle, tf):
    def step(x):
        image = tf.nn.max_pool2d(tf.nn.conv2d(x, KERNEL, 1, "SAME"), 2, 2, "VALID")
        return tf.math.erf(tf.where([True, False, True, True], image, 1.0))

    x, path = normal(2, 6, 6, 3), trestle.folder / "model.mlirbc"
    trestle("convert", save_x_to_y(trestle.folder / "saved", step, x.shape), "-o", path)
    with make_ir_context() as context:
        context.allow_unregistered_dialects = True
        text = str(stablehlo.deserialize_portable_artifact(context, path.read_bytes()))
    backend = jax.extend.backend.get_backend("cpu")
    executable = backend.compile_and_load(text, backend.local_devices()[:1])
    assert_close(np.asarray(executable.execute([jax.device_put(x)])[0]), step(x))


def test_tensorflow_runs_our_artifact_with_an_open_batch(trestle, tf):
    from tensorflow.compiler.tf2xla.ops.gen_xla_ops import xla_call_module

    function = jax2tf.convert(jax.nn.softmax, polymorphic_shapes=["b, 3"], with_gradient=False)
    path = trestle.folder / "model.mlirbc"
    trestle("convert", save_x_to_y(trestle.folder / "saved", function, [None, 3]), "-o", path)
    x = normal(5, 3)
    (y,) = xla_call_module(
        [x], version=9, module=path.read_bytes(), Tout=[tf.float32], Sout=[None], platforms=["CPU"]
    )
    assert_close(y.numpy(), jax.nn.softmax(x))


def test_what_cannot_be_read_is_named(trestle):
    exported, *_ = exported_network()
    path = trestle.folder / "model.mlirbc"
    path.write_bytes(exported.mlir_module_serialized.replace(b"sort_v1", b"sort_v7"))
    message = trestle.refuses("run", path)
    assert "'vhlo.sort_v7'" in message and "StableHLO_v" in message
    with path.open("wb") as file:
        jax.jit(jnp.sin).lower(1.0).compiler_ir().operation.write_bytecode(file)
    assert "portable artifact" in trestle.refuses("run", path)


@pytest.mark.parametrize("target", ["mlirbc", "jax"])
def test_damaged_files_never_crash(tmp_path, target):
    exported, *_ = exported_network()
    content = exported.mlir_module_serialized if target == "mlirbc" else bytes(exported.serialize())
    files = [tmp_path / str(seed) for seed in range(40)]
    for seed, path in enumerate(files):
        path.write_bytes(mutate(content, np.random.default_rng(seed)) if seed else content)
    model = shutil.copytree(ROOT / "examples/digits/model", tmp_path / "model")
    env = {**os.environ, "FUZZ_TARGET": target, "FUZZ_MODEL": str(model)}
    done = subprocess.run([BUILD / "fuzz", *files], env=env, capture_output=True)
    assert done.returncode == 0, done.stderr[-3000:]
