"""Running code against release 0.1.0, as a peer."""

import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

RELEASE = "52a1a9d"  # the commit of 0.1.0
CHECKOUT = Path(__file__).parents[1]


@contextmanager
def released() -> Iterator[Path]:
    """Give a temporary folder that holds the release's package."""
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder, "release.tar")
        command = ["git", "archive", "--output", str(archive), RELEASE, "pgmpy_hd"]
        subprocess.run(command, cwd=CHECKOUT, check=True)
        with tarfile.open(archive) as files:
            files.extractall(folder, filter="data")
        yield Path(folder)


def run_in(folder: Path, snippet: str, *arguments: object) -> str:
    """Run Python code in a new process that imports this folder's package, and give its output."""
    command = [sys.executable, "-c", snippet, *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": str(folder)}
    return subprocess.check_output(command, cwd=folder, env=environment, text=True)
