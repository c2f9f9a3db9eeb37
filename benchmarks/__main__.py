"""Print a Markdown table for each group of benchmarks. Run nothing else meanwhile."""

import argparse
import platform
from pkgutil import resolve_name

import psutil
import torch

from benchmarks.report import show

# Imported as they run, so that a machine with only the core's libraries can run its groups.
GROUPS = {
    "epochs": "epochs:rows",
    "startup": "commands:startup",
    "loading": "features:loading",
    "models": "features:models",
    "shapes": "features:shapes",
    "plots": "drawing:rows",
    "growth": "large:growth",
    "large": "large:papers_sizes",
    "score": "commands:score",
    "payments": "commands:payments",
    "reviews": "features:reviews",
    "lessons": "commands:lessons",
}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("groups", nargs="*", help=f"any of {', '.join(GROUPS)}; by default all")
    chosen = parser.parse_args().groups or list(GROUPS)
    if unknown := set(chosen) - set(GROUPS):
        parser.error(f"no such group: {', '.join(sorted(unknown))}")
    memory = psutil.virtual_memory().total / 1e9
    print(
        f"{platform.machine()}, {torch.get_num_threads()} threads, {memory:.0f} GB, "
        f"Python {platform.python_version()}, torch {torch.__version__}"
    )
    for group in chosen:
        show(group, resolve_name(f"benchmarks.{GROUPS[group]}")())
