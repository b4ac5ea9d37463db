#!/usr/bin/env python3
"""Runs the corpus under compute-sanitizer's four tools, and the transposes under ncu.

    cargo build --release -p checker-tests
    tests/checker/sanitize.py target/release/corpus

It needs an NVIDIA GPU, and prints the tables of docs/checking.md.
"""

import csv
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

# Each tool, with the options that let it find the most.
TOOLS: dict[str, list[str]] = {
    "memcheck": ["--padding", "256", "--track-stream-ordered-races", "all"],
    "racecheck": ["--racecheck-deadlock-timeout", "1000"],
    "initcheck": [],
    "synccheck": [],
}
# The kinds of fault that may hang a process or kill its device, and how many cases share a process.
RISKY = {"deadlock": 2, "bounds": 4, "misaligned": 1}
METRICS = {
    "load sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum",
    "store sectors": "l1tex__t_sectors_pipe_lsu_mem_global_op_st.sum",
    "load conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld.sum",
    "store conflicts": "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st.sum",
}


@dataclass
class Outcome:
    """What one tool made of some cases."""

    reported: set[str] = field(default_factory=set)
    # How each case that the tool did not report came to an end, if not normally.
    mishaps: dict[str, str] = field(default_factory=dict)


def run(command: list[str]) -> str:
    """The output of a command that uses the GPU."""
    environment = os.environ | {"WARPSMITH_DEVICE": "cuda"}
    return subprocess.run(
        command,
        env=environment,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    ).stdout


def sanitize(corpus: str, tool: str, mode: str, names: list[str]) -> Outcome:
    """Runs cases under a tool, in a new process after each that ends the last."""
    outcome = Outcome()
    while names:
        options = ["--tool", tool, "--print-limit", "0", "--show-backtrace", "no"]
        options += TOOLS[tool]
        text = run(["compute-sanitizer", *options, corpus, mode, *names])
        started = re.findall(r"^(\w+) starts$", text, re.MULTILINE)
        if not started:
            sys.exit(f"{tool} did not run the corpus:\n{text}")
        reports = "\n".join(re.findall(r"^=========.*", text, re.MULTILINE))
        for name in started:
            if re.search(rf"_{name}_(true|false)\b", reports):
                outcome.reported.add(name)
            elif end := re.search(rf"^{name} (hangs|fails)", text, re.MULTILINE):
                outcome.mishaps[name] = end[1]
        names = names[len(started) :]
    return outcome


def profile(corpus: str) -> str:
    """A table of ncu's counters for each transpose."""
    metrics = ",".join(METRICS.values())
    only = ["--kernel-name", "regex:naive|tiled", "--clock-control", "none"]
    text = run(["ncu", "--csv", *only, "--metrics", metrics, corpus, "transposes"])
    rows = csv.DictReader(line for line in text.splitlines() if line.startswith('"'))
    kernels: dict[str, dict[str, str]] = {}
    for row in rows:
        kernels.setdefault(row["Kernel Name"], {})[row["Metric Name"]] = row["Metric Value"]
    if not kernels:
        return f"ncu gave no counters:\n{text}"
    body = [[name, *(found[m] for m in METRICS.values())] for name, found in kernels.items()]
    return table(["kernel", *METRICS], body)


def table(heading: list[str], body: list[list[str]]) -> str:
    """A table in Markdown."""
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *body])


def batches(codes: dict[str, str]) -> list[list[str]]:
    """The names of the cases, split into those that share a process."""
    result = [[name for name, code in codes.items() if code not in RISKY]]
    for risky, size in RISKY.items():
        names = [name for name, code in codes.items() if code == risky]
        result += [names[first : first + size] for first in range(0, len(names), size)]
    return result


def main(corpus: str) -> None:
    """Prints both tables."""
    print(profile(corpus), end="\n\n", flush=True)
    codes = {name: code for name, code in map(str.split, run([corpus, "list"]).splitlines())}
    jobs = [(tool, "faulty", names) for names in batches(codes) for tool in TOOLS]
    jobs += [(tool, "mended", list(codes)) for tool in TOOLS]
    totals = {(tool, mode): Outcome() for tool, mode, _ in jobs}
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for job, outcome in zip(jobs, pool.map(lambda job: sanitize(corpus, *job), jobs)):
            totals[job[:2]].reported |= outcome.reported
            totals[job[:2]].mishaps |= outcome.mishaps
            print(*job[:2], outcome, file=sys.stderr, flush=True)

    def cell(tool: str, name: str) -> str:
        outcome = totals[tool, "faulty"]
        return "found" if name in outcome.reported else outcome.mishaps.get(name, "")

    body = [[f"`{name}`", code, *(cell(t, name) for t in TOOLS)] for name, code in codes.items()]
    print(table(["kernel", "check", *TOOLS], body))
    for tool in TOOLS:
        twins = totals[tool, "mended"]
        print(f"twins that {tool} objects to:", *sorted(twins.reported | set(twins.mishaps)))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
