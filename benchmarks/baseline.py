"""Release 1.0.0 and this tree side by side, each run in a new interpreter."""

import os
import resource
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
BASELINE = "5ac3a40"
CONFIGS = ("exp1", "exp2", "conditionals")


def interpreter(tree: Path, *arguments: object) -> dict[str, Any]:
    """What `subprocess` needs to start a new interpreter that imports the package from `tree`."""
    path = os.pathsep.join(map(str, [tree, ROOT / "benchmarks"]))
    return {"args": [sys.executable, "-P", *map(str, arguments)], "env": os.environ | {"PYTHONPATH": path}}


def timed(tree: Path, *arguments: object) -> tuple[float, float]:
    """The wall and processor seconds of such an interpreter."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(**interpreter(tree, *arguments), capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    return wall, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def checked_out(place: Path) -> dict[str, Path]:
    """For the baseline and for this tree, a folder from which it is imported."""
    old, new = (place / name / "epistemic_modality" for name in ("old", "new"))
    subprocess.run(["git", "-C", ROOT, "archive", "--output", place / "old.zip", BASELINE], check=True)
    shutil.unpack_archive(place / "old.zip", old)
    new.parent.mkdir()
    new.symlink_to(ROOT)
    for package in (old, new):
        timed(package.parent, "-c", f"import epistemic_modality as em; assert em.__file__.startswith({str(package)!r})")
        parts = (package / part for part in ("analysis", "dataset_builder", "eval"))
        timed(package.parent, "-m", "compileall", "-q", *parts)
    return {BASELINE: old.parent, "this tree": new.parent}
