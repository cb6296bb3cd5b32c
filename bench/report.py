#!/usr/bin/env python3
"""Runs the benchmarks, and writes their tables and the plot into docs/performance.md.

ZOO is a folder with NAME/saved_model and NAME/inputs.npz for each model that the page lists.
"""

import argparse
import re
import subprocess
import sys
from pathlib import Path

from compare import BENCH, SUMMARIES

PAGE = BENCH.parent / "docs/performance.md"
# The page names the command of each figure, in a comment that stands before its tables. If
# only some of them are to be shown, their titles follow after a bar.
FIGURE = re.compile(r"(<!-- (\w+): (.*) -->\n)(?:\n|\|.*\n)*")
SEVEN = "mobilenet_v2 mobilenet_v3_small efficientnet_b0 resnet50 unet bert_mini lstm_classifier"
TEN = (
    "conformer gan_generator gaussian_process gpt2_prompt graph_attention image_pipeline "
    "mixture_of_experts resnext train_lstm unet_3d"
)


def measure(command: str, zoo: Path) -> str:
    command, _, titles = command.partition(" | ")
    script, *words = command.replace("SEVEN", SEVEN).replace("TEN", TEN).split()
    models = [zoo / word / "saved_model" for word in words]
    arguments = [
        str(model) if model.exists() else word for model, word in zip(models, words, strict=True)
    ]
    output = subprocess.check_output([sys.executable, str(BENCH / script), *arguments], text=True)
    tables: list[str] = re.findall(r"(?m)(?:^\|.*\n)+", output)
    return "\n".join(
        table for table in tables if not titles or table.split("|")[1].strip() in titles.split("; ")
    ).strip()


def plot(table: str, path: Path) -> None:
    import matplotlib.pyplot as plt

    lines = table.splitlines()[: -len(SUMMARIES)]
    head, _, *rows = [line.strip("| ").split(" | ") for line in lines]
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "trestle"})
    figure, axes = plt.subplots(figsize=(9, 3.4), layout="constrained")
    width = 0.8 / (len(head) - 2)
    for column, name in enumerate(head[1:-1], 1):
        times = [float(row[column].split()[0].replace("fails", "inf")) for row in rows]
        speeds = [float(row[1]) / time for row, time in zip(rows, times, strict=True)]
        places = [index - 0.4 + (column - 0.5) * width for index in range(len(rows))]
        axes.bar(places, speeds, width, label=name)
    axes.set_xticks(range(len(rows)), [row[0] for row in rows], fontsize=8)
    axes.set_ylabel("Speed, as a share of Trestle's")
    figure.legend(loc="outside upper center", ncols=len(head), frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("zoo", metavar="ZOO", type=Path)
    parser.add_argument("figures", metavar="FIGURE", nargs="*", help="default: all")
    options = parser.parse_args()
    for comment, name, command in FIGURE.findall(PAGE.read_text()):
        if options.figures and name not in options.figures:
            continue
        tables = measure(command, options.zoo)
        print(f"{name}\n{tables}\n", flush=True)
        page = PAGE.read_text()
        old = next(match for match in FIGURE.finditer(page) if match[2] == name)
        new = f"{comment}\n{tables}\n\n"
        PAGE.write_text(f"{page[: old.start()]}{new}{page[old.end() :]}".strip() + "\n")
        if name == "calls":
            plot(tables, PAGE.with_suffix(".svg"))


if __name__ == "__main__":
    main()
