#!/usr/bin/env python3
"""Measures Trestle and its peers in turn on the same models, and prints the ratios as Markdown.

A MODEL is a SavedModel folder, or keras:NAME for a Keras application with random weights. Its
inputs come from an inputs.npz beside the folder, if there is one. A ratio is the peer's figure
over Trestle's, so above 1 Trestle is ahead.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from importlib.util import find_spec
from pathlib import Path

from peers import MODEL_FILES

BENCH = Path(__file__).resolve().parent
PACKAGES = {
    "tensorflow": "tensorflow",
    "xla": "tensorflow",
    "litert": "ai_edge_litert",
    "onnxruntime": "onnxruntime",
    "openvino": "openvino",
}
SUMMARIES: dict[str, Callable[[list[float]], float]] = {
    "geometric mean": statistics.geometric_mean,
    "median": statistics.median,
    "worst case": min,
}
# A figure for each runtime that could run the model.
Figures = dict[str, float]


def model_name(model: str) -> str:
    path = Path(model.removeprefix("keras:")).absolute()
    return path.parent.name if path.name == "saved_model" else path.name


def prepare(model: str, options: argparse.Namespace) -> tuple[Path, list[str]]:
    """Returns the model's folder in the cache, and the peers that have a file in it."""
    folder = options.cache / f"{model_name(model)}-{options.batch}"
    folder.mkdir(parents=True, exist_ok=True)

    def has_file(peer: str) -> bool:
        return bool((folder / MODEL_FILES[peer]).exists())

    missing = [p for p in options.peers if not has_file(p) and not any(folder.glob(f"{p}.failed"))]
    if missing or not (folder / "inputs.npz").exists():
        command = [
            sys.executable,
            str(BENCH / "prepare.py"),
            model,
            str(folder),
            str(options.batch),
        ]
        with (folder / "prepare.log").open("w") as log:
            if subprocess.run([*command, *missing], stdout=log, stderr=log).returncode:
                sys.exit(f"cannot prepare {model}: see {log.name}")
    return folder, [peer for peer in options.peers if has_file(peer)]


def peer_command(peer: str, folder: Path, options: argparse.Namespace) -> list[str]:
    return [sys.executable, str(BENCH / "peers.py"), peer, str(folder), str(options.threads)]


def trestle_command(verb: str, folder: Path, options: argparse.Namespace) -> list[str]:
    model = (
        folder / MODEL_FILES[options.peers[0] if options.int8 or options.tflite else "tensorflow"]
    )
    flags = ["-i", str(folder / "inputs.npz"), "--threads", str(options.threads)]
    return [str(options.trestle), verb, str(model), *flags, *["--precision=bf16"] * options.bf16]


class Peer:
    """A process that has loaded the model, and waits to be asked for a measurement."""

    def __init__(self, command: list[str]) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, bufsize=1
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.answers = self.process.stdin, self.process.stdout
        self.is_ready = self.answers.readline() == "ready\n"

    def measure(self, seconds: float) -> float:
        print(seconds, file=self.requests)
        return float(self.answers.readline())


def trestle_milliseconds(command: list[str], runs: int) -> float:
    """The median time of a call, by a `trestle bench` command."""
    report = subprocess.check_output([*command, "--json", "--runs", str(runs)])
    return float(json.loads(report)["median_ms"])


def measure_calls(folder: Path, names: list[str], options: argparse.Namespace) -> Figures:
    """The median over the rounds of each runtime's median time for a call, in milliseconds."""
    peers = {name: Peer(peer_command(name, folder, options)) for name in names}
    ready = {name: peer for name, peer in peers.items() if peer.is_ready}
    times: dict[str, list[float]] = {name: [] for name in ["trestle", *ready]}
    command, runs = trestle_command("bench", folder, options), 5
    for _ in range(options.rounds):
        times["trestle"].append(trestle_milliseconds(command, runs))
        runs = min(max(3, int(options.seconds * 1000 / times["trestle"][-1])), 100_000)
        for name, peer in ready.items():
            times[name].append(peer.measure(options.seconds))
            time.sleep(0.03 if options.threads > 1 else 0)  # Until its threads stop spinning.
    for peer in peers.values():
        peer.process.communicate()
    return {name: statistics.median(values) for name, values in times.items()}


def run_once(command: list[str]) -> tuple[float, float] | None:
    """The milliseconds and the peak MiB of a whole process, or None if it fails."""
    start = time.perf_counter()
    # A process that Python starts itself inherits Python's peak.
    done = subprocess.run(["time", "-f", "%M", *command], input=b"", capture_output=True)
    elapsed = time.perf_counter() - start
    return None if done.returncode else (elapsed * 1000, int(done.stderr.split()[-1]) / 1024)


def measure_first_result(
    folder: Path, names: list[str], options: argparse.Namespace
) -> tuple[Figures, Figures]:
    commands = {"trestle": trestle_command("run", folder, options)}
    commands.update({name: peer_command(name, folder, options) for name in names})
    runs: dict[str, list[tuple[float, float]]] = {}
    for _ in range(min(options.rounds, 3)):
        for name, command in commands.items():
            if result := run_once(command):
                runs.setdefault(name, []).append(result)
    times = {name: statistics.median(ms for ms, _ in results) for name, results in runs.items()}
    return times, {name: max(mib for _, mib in results) for name, results in runs.items()}


def print_row(cells: Iterable[str]) -> None:
    print(f"| {' | '.join(cells)} |")


def print_table(title: str, peers: list[str], rows: dict[str, Figures]) -> None:
    def number(value: float) -> str:
        return f"{value:.3g}" if value < 999 else f"{value:.0f}"

    def cell(row: Figures, peer: str) -> str:
        return (
            f"{number(row[peer])} ({row[peer] / row['trestle']:.2f}×)" if peer in row else "fails"
        )

    print_row([title, "trestle", *peers, "against the best"])
    print_row(["---"] * (len(peers) + 3))
    leads = []
    for model, row in rows.items():
        ratios = [row[peer] / row["trestle"] for peer in peers if peer in row]
        leads += [min(ratios)] if ratios else []
        cells = [cell(row, peer) for peer in peers]
        print_row([model, number(row["trestle"]), *cells, f"{leads[-1]:.2f}×" if ratios else ""])
    if len(leads) > 1:
        for name, summarize in SUMMARIES.items():
            print_row([name, *[""] * (len(peers) + 1), f"{summarize(leads):.2f}×"])
    print()


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("models", metavar="MODEL", nargs="+")
    add("--peers", type=lambda text: text.split(","), help="default: those that are installed")
    add("--threads", type=int, default=1)
    add("--batch", type=int, default=1, help="0 takes the inputs as they are")
    add("--int8", action="store_true", help="compare with LiteRT on a file that it quantized")
    add("--tflite", action="store_true", help="compare with LiteRT on its own file")
    add("--bf16", action="store_true", help="compare with OpenVINO, both in bf16")
    add("--avx2", action="store_true", help="compare with OpenVINO, both held to AVX2")
    add("--first-result", action="store_true", help="measure whole processes that make one call")
    add("--rounds", type=int, default=7)
    add("--seconds", type=float, default=0.3, help="for each runtime in each round")
    add("--trestle", type=Path, default=BENCH.parent / "build/trestle")
    add("--cache", type=Path, default=BENCH.parent / "build/bench", help="for converted models")
    options = parser.parse_args()
    installed = [peer for peer, package in PACKAGES.items() if find_spec(package)]
    rivals = {
        "int8": "litert_int8",
        "tflite": "litert",
        "bf16": "openvino_bf16",
        "avx2": "openvino",
    }
    chosen = [peer for flag, peer in rivals.items() if getattr(options, flag)]
    options.peers = chosen or options.peers or installed
    if options.avx2:
        os.environ.update(TRESTLE_ISA="avx2", ONEDNN_MAX_CPU_ISA="AVX2")
    return options


def main() -> None:
    options = parse_options()
    prepared = {model_name(model): prepare(model, options) for model in options.models}
    if options.first_result:
        rows = {name: measure_first_result(*files, options) for name, files in prepared.items()}
        print_table("First result, ms", options.peers, {n: row[0] for n, row in rows.items()})
        print_table("Peak memory, MiB", options.peers, {n: row[1] for n, row in rows.items()})
    else:
        calls = {name: measure_calls(*files, options) for name, files in prepared.items()}
        print_table("A call, ms", options.peers, calls)


if __name__ == "__main__":
    main()
