"""Whole commands, each in a new Python."""

import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow.csv

from benchmarks.isolation import Row, isolated
from gfdnb.data.simulator import simulate_tables


def python(*words: object, cache: str = "") -> Row:
    """The time of a command, and the peak of its processes together, sampled every 20 ms."""
    environment = os.environ | ({"GFDNB_CACHE": cache} if cache else {})
    started, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, words)]
    with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as process:
        for turn in itertools.count():
            if process.poll() is not None:
                break
            if turn % 10 == 0:
                with suppress(psutil.Error):  # it has just ended
                    family = [process, *process.children(recursive=True)]
                    peak = max(peak, sum(member.memory_info().rss for member in family))
            time.sleep(0.002)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {"s": time.perf_counter() - started, "peak GB": peak / 1e9}


def startup() -> Iterator[Row]:
    commands = {"import gfdnb": ("-c", "import gfdnb"), "gfdnb --help": ("-m", "gfdnb", "--help")}
    for name, words in commands.items():
        runs = sorted((python(*words) for _ in range(5)), key=lambda row: row["s"])
        yield {"command": name} | runs[2]


def write_tables(folder: Path, n_accounts: int) -> Row:
    accounts, payments = simulate_tables(n_accounts)
    is_known = np.random.default_rng(0).random(n_accounts) < 0.3
    accounts = accounts.drop(columns=["kind", "is_fraud"]).assign(
        is_fraud=accounts.is_fraud.astype("Int8").where(is_known)
    )
    return write(folder, accounts, payments)


def write(folder: Path, accounts: pd.DataFrame, payments: pd.DataFrame) -> Row:
    for name, table in (("accounts", accounts), ("payments", payments)):
        pyarrow.csv.write_csv(pyarrow.Table.from_pandas(table), folder / f"{name}.csv")
    return {"accounts": f"{len(accounts):,}", "payments": f"{len(payments):,}"}


def score() -> Iterator[Row]:
    """Beside the plain script, which reads no times. With them, labels also bring a backtest."""
    columns = "--id account_id --source payer --target payee --amount amount"
    cases = {"labels": "--label is_fraud", "labels, --time": "--time time --label is_fraud"}
    cases["no labels, --time, report"] = "--time time --exclude is_fraud --budget 1000"
    for n_accounts in (20_000, 200_000, 1_000_000):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            size = isolated(write_tables, folder, n_accounts)
            tables, out = [folder / "accounts.csv", folder / "payments.csv"], folder / "out.csv"
            plain = python(Path(__file__).with_name("plain_script.py"), *tables, out)
            yield size | {"run": "the plain script"} | plain | {"x the script": 1.0}
            for case, options in cases.items():
                words = [*tables, "--out", out, *columns.split(), *options.split()]
                words += ["--report", folder / "r.html", "--groups", folder / "g.csv"] * (
                    "report" in case
                )
                cost = python("-m", "gfdnb", "score", *words)
                yield size | {"run": case} | cost | {"x the script": cost["s"] / plain["s"]}


def payments() -> Iterator[Row]:
    """``--rank payments``, with a backtest, and accounts with relations and a link."""
    for n_accounts in (10_000, 100_000):
        with tempfile.TemporaryDirectory() as name:
            size = isolated(write_schemes, folder := Path(name), n_accounts)
            shared = "--source payer --target payee --amount amount --time time --label is_fraud"
            words = "-m", "gfdnb", "score", "--out", folder / "out.csv", *shared.split()
            accounts = "--id account_id --relation channel --link device"
            runs = {
                "--rank payments": (folder / "payments.csv", "--rank", "payments"),
                "--relation, --link": (*sorted(folder.glob("[ap]*.csv")), *accounts.split()),
            }
            for run, more in runs.items():
                yield size | {"run": run} | python(*words, *more)


def write_schemes(folder: Path, n_accounts: int) -> Row:
    accounts, payments = simulate_tables(n_accounts, schemes=3, relations=True)
    payments["is_fraud"] = payments.payee.map(accounts.set_index("account_id").is_fraud)
    return write(folder, accounts.drop(columns="kind"), payments)


def lessons() -> Iterator[Row]:
    """`make run` from cold. Each lesson's time is what it took beside the others."""
    with tempfile.TemporaryDirectory() as folder:
        whole = python("-m", "gfdnb", "run", "--out", out := Path(folder, "out"), cache=folder)
        for name, record in json.loads((out / "record.json").read_bytes())["lessons"].items():
            yield {"lesson": name, "s": record["seconds"], "peak GB": ""}
        yield {"lesson": "all"} | whole
