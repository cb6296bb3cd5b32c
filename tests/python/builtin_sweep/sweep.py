"""Converts cases, runs their files, and prints what is wrong with them."""

import collections
import importlib
import itertools
import os
import random
import sys
from pathlib import Path

from builtin_sweep.comparison import FLOAT_SHARE, HYBRID_SHARE, difference
from builtin_sweep.forms import UNLIKE_TENSORFLOW
from builtin_sweep.litert import KERNELS, Failure, LiteRT

ROOT = Path(__file__).parents[3]
BUILD = Path(os.environ.get("TRESTLE_BUILD", ROOT / "build")).absolute()
# How often a refusal is met before the sweep gives up.
TRIES_PER_PAIR, TRIES_PER_TYPE = 2, 12
MAX_CANDIDATES = 30_000


def import_trestle(folder):
    """The Python package, on the library of the build folder."""
    (folder / "trestle/lib").mkdir(parents=True)
    for path in (ROOT / "python/trestle").iterdir():
        (folder / "trestle" / path.name).symlink_to(path)
    (folder / "trestle/lib/libtrestle.so").symlink_to(BUILD / "libtrestle.so")
    sys.path.insert(0, str(folder))
    return importlib.import_module("trestle")


class Sweep:
    def __init__(self, folder, is_verbose):
        self.folder, self.is_verbose = folder, is_verbose
        self.trestle, self.litert = import_trestle(folder), LiteRT()
        self.fault_count = 0

    def attempt(self, function, *arguments):
        """None if Trestle refuses."""
        try:
            return function(*arguments)
        except self.trestle.Error as error:
            self.refusal = str(error).splitlines()[0].rpartition("error: ")[2]
            if self.is_verbose:
                print(error)
            return None

    def opt(self, text, pipeline):
        return self.attempt(self.trestle.opt, text, pipeline)

    def run(self, content, inputs):
        return self.attempt(lambda: self.trestle.load(content, threads=1)(**inputs))

    def convert(self, text):
        def write():
            (self.folder / "case.mlir").write_text(text)
            self.trestle.convert(
                self.folder / "case.mlir", self.folder / "case.tflite", no_verify=True
            )
            return (self.folder / "case.tflite").read_bytes()

        return self.attempt(write)

    def if_supported(self, case):
        return self.opt(case.text, "tf-shape-inference, tfl-runtime-verify{exact}")

    def faults_of_file(self, content, case, expected):
        def differences(who, got, wanted, share):
            for name, element in zip(sorted(wanted), case.results, strict=True):
                if fault := difference(got[name], wanted[name], element, share):
                    yield f"{who}: {fault}"

        share = HYBRID_SHARE if case.is_quantized else FLOAT_SHARE
        for kernels in KERNELS:
            try:
                got = self.litert.run(content, case.inputs, kernels)
            except Failure as failure:
                yield f"{kernels}: {failure}"
                continue
            yield from differences(kernels, got, expected, share)
            if kernels == "litert":
                ours = self.run(content, case.inputs)
                yield from (
                    differences("trestle", ours, got, FLOAT_SHARE)
                    if ours
                    else [f"trestle: {self.refusal}"]
                )

    def faults_of_conversions(self, case, builtin, meaning, expected):
        """`builtin` and `meaning` are the case as tfl and as tf ops. Yields None for each file."""
        files = {}
        if builtin and (content := self.convert(builtin)):
            files[content] = "tfl"
        elif builtin:
            yield f"not converted: {self.refusal}"
        if meaning and not case.is_quantized and (content := self.convert(meaning)):
            files[content] = "tf"
        for content, origin in files.items():
            is_unlike = origin == "tfl" and case.op in UNLIKE_TENSORFLOW
            wanted = self.run(content, case.inputs) if is_unlike else expected
            yield None
            for fault in self.faults_of_file(content, case, wanted):
                yield f"from {origin}, {fault}"

    def check(self, recipe):
        """Prints the faults, and returns whether there was a file to run."""
        case = recipe.case()
        floats = case.in_floats() if case.is_quantized else case
        meaning = self.opt(floats.text, "tf-shape-inference, tfl-raise-to-tf")
        # TensorFlow may lack a type that the builtin has.
        expected = self.run((meaning or floats.text).encode(), floats.inputs)
        why_not = not expected and self.refusal
        reals = [array for array in (expected or {}).values() if array.dtype.kind == "f"]
        for scaled in case.with_result_scales(reals, recipe.scaling[2]):
            if builtin := self.if_supported(scaled):
                case = scaled
                break
        if expected:
            outcomes = list(self.faults_of_conversions(case, builtin, meaning, expected))
        else:
            outcomes = [f"accepted, but does not run: {why_not}"] if builtin else []
        faults = list(filter(None, outcomes))
        for fault in faults:
            print(f"{recipe.name} => {fault}", flush=True)
        if self.is_verbose:
            print(builtin or meaning, case.inputs, expected, sep="\n")
        self.fault_count += len(faults)
        return bool(outcomes)

    def cover_pairs(self, recipes):
        """Checks those that have a pair of choices that is new, and returns how many could run."""
        random.Random(0).shuffle(recipes)
        tries, refusals, runs = collections.Counter(), collections.Counter(), collections.Counter()
        for recipe in recipes[:MAX_CANDIDATES]:
            types = recipe.choices["types"], recipe.choices["indices"]
            if not runs[types] and refusals[types] >= (TRIES_PER_TYPE if recipe.is_declared else 2):
                continue
            pairs = pairs_of(recipe)
            if all(tries[pair] >= TRIES_PER_PAIR for pair in pairs):
                continue
            has_run = self.check(recipe)
            tries.update(dict.fromkeys(pairs, TRIES_PER_PAIR if has_run else 1))
            (runs if has_run else refusals)[types] += 1
        return runs.total()


def pairs_of(recipe):
    choices = recipe.choices
    if isinstance(choices["values"], tuple) or not recipe.is_declared:
        return [(choices["types"], choices["values"])]
    # Each type meets scalars, low and high ranks, and empty tensors, but not each shape.
    rank = len(choices["shape"])
    outline = (min(rank, 1) + (rank > 4), all(choices["shape"]))
    others = [item for item in choices.items() if item[0] != "shape"]
    pairs = [(choices["types"], outline), *((choices["shape"], item) for item in others[1:])]
    return [*pairs, *itertools.combinations(others, 2)]
