"""``python -m benchmarks [NAME ...]`` runs the named benchmarks, or all, each in a new process."""

import re
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
TOO_LONG_BY_DEFAULT = {"soak"}


def available() -> list[str]:
    has_main = re.compile(r"^def main\(", re.MULTILINE)
    paths = sorted(FOLDER.glob("[a-z]*.py"))
    return [path.stem for path in paths if has_main.search(path.read_text())]


def run(names: list[str]) -> str | None:
    if unknown := set(names) - set(available()):
        sys.exit(f"no benchmark named {', '.join(unknown)}; choose from {', '.join(available())}")
    failed = []
    for name in names or [name for name in available() if name not in TOO_LONG_BY_DEFAULT]:
        print(f"\n== {name}", flush=True)
        command = [sys.executable, "-c", f"from benchmarks.{name} import main; main()"]
        if subprocess.run(command, cwd=FOLDER.parent).returncode:
            failed.append(name)
    return f"\nThese benchmarks failed: {', '.join(failed)}" if failed else None


if __name__ == "__main__":
    sys.exit(run(sys.argv[1:]))
