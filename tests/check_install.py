"""Install Foreshock as a user would, away from the checkout and without torch, and run it.

``make check-install`` runs this. It needs a package index, so it is not part of ``make test``.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx

from tests.services.kafka_broker import Broker
from tests.services.processes import ROOT, answers, eventually, free_port, running

UV = Path(sys.executable).with_name("uv")
PRICES = "date,ACME\n2024-03-04,100\n2024-03-05,99\n2024-03-06,80\n"


def run(*command, folder, succeeds=True):
    print("$", *command, flush=True)
    done = subprocess.run(list(map(str, command)), cwd=folder, capture_output=True, text=True)
    assert (done.returncode == 0) == succeeds, done.stdout[-2000:] + done.stderr[-4000:]
    return done.stdout + done.stderr


def install(requirement, folder):
    if not (folder / "env").exists():
        run(UV, "venv", "--python", sys.executable, "env", folder=folder)
    constraint = ("--constraint", ROOT / "requirements.lock")
    run(UV, "pip", "install", "--python", "env", *constraint, requirement, folder=folder)
    return folder / "env/bin/foreshock"


def check_replay(foreshock, folder):
    (folder / "prices.csv").write_text(PRICES)
    run(foreshock, "replay", "--prices", "prices.csv", "--out", "out", folder=folder)
    assert "SharpFall" in (folder / "out/alerts.jsonl").read_text()


def check_missing_extras(foreshock, folder):
    assert "pip install 'foreshock[demo]'" in run(foreshock, "demo", folder=folder, succeeds=False)
    train = ("train", "market_crisis", "--data", ".", "--out", "out")
    assert "foreshock[train]" in run(foreshock, *train, folder=folder, succeeds=False)


def check_demo(foreshock, folder):
    printed = run(foreshock, "demo", "--port", 0, "--seconds", 0, folder=folder)
    assert "Market-wide shock" in printed
    assert (folder / "out/demo/report.html").exists()


def check_worker(foreshock, folder, broker):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [foreshock, "worker", "--broker", broker.address, "--port", str(port)]
    with running(command, folder / "worker.log", answers(f"{url}/readyz"), 300, cwd=folder):
        run(
            foreshock,
            "publish",
            "--broker",
            broker.address,
            "--prices",
            "prices.csv",
            folder=folder,
        )
        eventually(lambda: "ACME" in httpx.get(f"{url}/metrics", trust_env=False).text, 300)


def main():
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        run(UV, "build", "--out-dir", "dist", ROOT, folder=folder)
        [wheel] = folder.glob("dist/*.whl")
        for source in (wheel.as_uri(), f"git+{ROOT.as_uri()}"):
            home = Path(tempfile.mkdtemp(dir=folder))
            foreshock = install(f"foreshock @ {source}", home)
            check_replay(foreshock, home)
            check_missing_extras(foreshock, home)
            install(f"foreshock[demo] @ {source}", home)
            assert not list(home.glob("env/lib/*/site-packages/torch"))
            check_demo(foreshock, home)
            with Broker(home / "kafka") as broker:
                check_worker(foreshock, home, broker)
    print("The wheel and the git URL both install and run.")


if __name__ == "__main__":
    os.environ.pop("PYTHONPATH", None)
    main()
