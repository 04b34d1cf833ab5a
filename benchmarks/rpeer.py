"""Running an R package as a peer. ``Rscript`` must be on the PATH."""

import shutil
import subprocess
from pathlib import Path

from benchmarks.harness import say

_PRELUDE = """
quickest <- function(work, repeats = 3) min(replicate(repeats, system.time(work())[["elapsed"]]))
report <- function(...) cat("\\nRESULT", format(c(...), digits = 17), "\\n")
"""


def r_version(package: str) -> str | None:
    """Give the package's name and version, or say that it is missing."""
    if shutil.which("Rscript"):
        command = ["Rscript", "-e", f'cat(format(packageVersion("{package}")))']
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        if result.returncode == 0:
            return f"{package} {result.stdout}"
    say(
        f"{package} is not installed (r-{package.lower()} on conda-forge, with Rscript on the PATH)"
    )
    return None


def run_r(script: str, folder: Path) -> list[float]:
    """Run a script in a folder, and give the numbers that it passes to ``report``."""
    (folder / "peer.R").write_text(_PRELUDE + script)
    result = subprocess.run(
        ["Rscript", "peer.R"], cwd=folder, capture_output=True, text=True, check=False
    )
    if result.returncode:
        raise SystemExit(f"R failed:\n{result.stderr}")
    return [float(word) for word in result.stdout.rsplit("RESULT", 1)[1].split()]
