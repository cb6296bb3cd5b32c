"""What a new user does first: install, embed, import, and type what the manual shows."""

import os
import re
import subprocess

import pytest
from conftest import BUILD, ROOT

pytestmark = pytest.mark.release_only
MODEL = ROOT / "examples/digits/model"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def shell(command, cwd, **env):
    env = {**os.environ, **{name: str(value) for name, value in env.items()}}
    done = subprocess.run(command, shell=True, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    shell(f"cmake --install '{BUILD}' --prefix '{folder}'", folder)
    return folder


@pytest.fixture(scope="module")
def library_folder(prefix):
    return next(prefix.rglob("libtrestle.so")).parent


def test_the_libraries_export_only_the_api(library_folder):
    declared = set(
        re.findall(r"\b(trestle_\w+)\(", (ROOT / "include/trestle/trestle.h").read_text())
    )
    for listing in ("nm -D --defined-only libtrestle.so", "nm -g --defined-only libtrestle.a"):
        names = set(re.findall(r"^\w+ \w (\S+)", shell(listing, library_folder), re.MULTILINE))
        private = ("trestle_TF_", "trestle_python_", "trestle_lite_")
        assert {name for name in names if not name.startswith(private)} == declared


@pytest.mark.parametrize(
    "build",
    [
        "cc $SOURCE/classify.c $(pkg-config --cflags --libs trestle) -o classify",
        "cc $SOURCE/classify.c $(pkg-config --cflags trestle) $LD_LIBRARY_PATH/libtrestle.a"
        " $(pkg-config --libs $(pkg-config --print-requires-private trestle)) -lunistring -lm"
        " -lgif -ljpeg -lpng -lwebpdemux -lwebp -o classify",
        "cmake -G Ninja -DCMAKE_PREFIX_PATH=$PREFIX $SOURCE && cmake --build .",
    ],
    ids=["pkg-config", "static", "cmake"],
)
def test_a_program_builds_against_the_installed_library(tmp_path, prefix, library_folder, build):
    output = shell(
        f"({build}) >&2 && ./classify '{MODEL}'",
        tmp_path,
        SOURCE=ROOT / "examples/embed",
        PREFIX=prefix,
        PKG_CONFIG_PATH=library_folder / "pkgconfig",
        LD_LIBRARY_PATH=library_folder,
    )
    assert output == "digit: 7\n"


@pytest.mark.parametrize(
    ("name", "header", "function"),
    [
        ("tensorflowlite_c", "tensorflow/lite/c/c_api.h", "TfLiteVersion"),
        ("tensorflow", "tensorflow/c/c_api.h", "TF_Version"),
    ],
)
def test_the_drop_ins_install_apart(tmp_path, prefix, library_folder, name, header, function):
    assert not list(library_folder.glob("libtensorflow*"))
    assert not (prefix / "include/tensorflow").exists()
    source = f"#include <{header}>\nint main(void) {{ return !*{function}(); }}\n"
    (tmp_path / "main.c").write_text(source)
    shell(
        f"cc main.c $(pkg-config --cflags --libs trestle-{name}) && ./a.out",
        tmp_path,
        PKG_CONFIG_PATH=library_folder / "pkgconfig",
        LD_LIBRARY_PATH=library_folder / "trestle/dropin",
    )


def test_completion_offers_commands_and_flags(prefix):
    def offers(*words):
        script = f"""source share/bash-completion/completions/trestle
            COMP_WORDS=(trestle {" ".join(words)}); COMP_CWORD={len(words)}
            _trestle bin/trestle; echo "${{COMPREPLY[@]}}" """
        return shell('bash -c "$SCRIPT"', prefix, SCRIPT=script).split()

    assert offers("ins") == ["inspect"]
    assert offers("convert", "--no") == ["--no-verify"]
    assert "--canonicalize" in offers("opt", "--can")


def without_numbers(text):
    return re.sub(r"\d[\d.e+-]*", "N", text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_manual_is_true(page, checkout, python):
    """Each line of output that it shows must be printed, in order. Its figures may differ."""
    text = page.read_text()
    prose = re.sub(r"^```.*?^```", "", text, flags=re.MULTILINE | re.DOTALL)
    for link in re.findall(r"\]\(([^)#:]+)[#)]", prose):
        assert (page.parent / link).exists(), link
    for block in re.findall(r"^```console\n(.*?)^```", text, re.MULTILINE | re.DOTALL):
        for session in re.split(r"^\$ ", block.replace("\\\n", ""), flags=re.MULTILINE)[1:]:
            command, *shown = session.splitlines()
            printed = iter(without_numbers(shell(f"{command} 2>&1", checkout)).splitlines())
            assert all(without_numbers(line) in printed for line in shown), command
    for block in re.findall(r"^```python\n(import.*?)^```", text, re.MULTILINE | re.DOTALL):
        python(block)


def test_the_python_module(python):
    python("""
        import concurrent.futures, gc, pathlib
        import numpy as np, pytest, trestle

        path, seven = "examples/digits/model", np.load("examples/digits/seven.npy")
        model = trestle.load(path)
        spec = model.signatures["serving_default"].inputs["image"]
        assert spec == trestle.TensorSpec("float32", (None, 8, 8, 1))
        with concurrent.futures.ThreadPoolExecutor(4) as pool:
            batches = [np.repeat(seven, n, 0).astype(">f8")[:, ::-1][:, ::-1] for n in range(40)]
            for n, outputs in enumerate(pool.map(lambda x: model(image=x), batches)):
                assert outputs["digit"].tolist() == [7] * n
        with pytest.raises(trestle.Error, match="the input 'image' is missing"):
            model()
        with pytest.raises(trestle.Error, match="no option 'colour'"):
            trestle.load(path, colour="red")
        with pytest.raises(MemoryError, match="--max-memory"):
            trestle.load(path, max_memory="8M")(image=np.zeros((99999, 8, 8, 1)))

        options = {"shape": {"image": (1, 8, 8, 1)}, "input": {"image": seven}}
        report = trestle.convert(path, "m.tflite", **options)
        assert report["verified"]
        content = pathlib.Path("m.tflite").read_bytes()
        signature = trestle.load(content).signatures["serving_default"]
        del content
        gc.collect()
        assert signature(image=seven)["digit"] == [7]

        echo = trestle.load(b'''!words = tensor<?x!tf_type.string>
          func.func @main(%x: !words) -> !words { return %x : !words }''')
        assert echo(arg0=["é", ""])["output0"].tolist() == ["é".encode(), b""]
    """)


def test_a_plugin_builds_against_the_installed_headers_for_python(checkout, prefix, python):
    source = "examples/plugin/median_filter.c"
    shell(f"cc -shared -fPIC -I'{prefix}/include/trestle' {source} -o median.so", checkout)
    python("""
        import numpy as np, trestle

        model = trestle.load("examples/plugin/denoise.mlir", plugin="median.so")
        spikes = np.float32([[1, 1, 1, 9, 1, 2, 2, 2, 2]] * 2)
        assert model(arg0=spikes)["output0"][0].tolist() == [1, 1, 1, 1, 2, 2, 2, 2, 2]
    """)


def test_the_python_module_calibrates_on_any_iterable(python):
    python("""
        import pathlib
        import numpy as np, pytest, trestle

        def quantized(samples, model="examples/digits/model", **options):
            report = trestle.convert(model, "m.tflite", quantize="int8",
                                     calibration=samples, **options)
            return report["quantization"]["samples"], pathlib.Path("m.tflite").read_bytes()

        images = np.random.default_rng(0).random((12, 1, 8, 8, 1))
        first = quantized({"image": image} for image in images)
        assert first[0] == 12
        for samples in images, images[:, 0], ([image] for image in images), {"image": images}:
            assert quantized(samples) == first
        images[7, 0, 3] = np.nan
        with pytest.raises(trestle.Error, match="input 'image': sample 7 holds nan"):
            quantized(iter(images))
        with pytest.raises(trestle.Error, match="no samples"):
            quantized(iter(()))
        with pytest.raises(trestle.Error, match="sample 0: give several inputs as a dict"):
            quantized([[images[0], images[1]]])

        pathlib.Path("m.mlir").write_text('''
          func.func @main(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
          %y = "tf.Relu"(%x) : (tensor<2x2xf32>) -> tensor<2x2xf32>
          return %y : tensor<2x2xf32> }''')
        with pytest.warns(UserWarning, match="1 of the 2 channels of the output 'output0'"):
            quantized(np.random.default_rng(0).random((9, 2, 2)) * [1, 999], "m.mlir",
                      max_error="none")
    """)


def test_the_python_module_verifies_on_an_input_of_any_name(python):
    python("""
        import pathlib
        import numpy as np, trestle

        pathlib.Path("m.mlir").write_text('''
          func.func @main(%x: tensor<2xf32>) -> tensor<2xf32>
              attributes {tf.entry_function = {inputs = "file", outputs = "y"}} {
          %y = "tf.Relu"(%x) : (tensor<2xf32>) -> tensor<2xf32>
          return %y : tensor<2xf32> }''')
        assert trestle.convert("m.mlir", "m.tflite", input={"file": np.ones(2)})["verified"]
    """)
