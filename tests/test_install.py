"""Installed from a wheel or from git, the package works in an empty folder."""

import inspect
import os
import re
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from zipfile import ZipFile

import pytest
from support import ROOT

import epistemic_modality

pytestmark = [pytest.mark.slow, pytest.mark.long]

JUNK = shutil.ignore_patterns(
    ".*", "build", "dist", "epistemic-modality", "report.html", "*.egg-info", "__pycache__", "*venv*"
)
SOURCE = (":(glob)*.py", "py.typed", "analysis", "cards", "core", "dataset_builder", "eval")
TYPED = """
import epistemic_modality as em
em.run("a/model", config=["exp1"], top_k=3)
em.run("a/model", topk=3)
em.run("a/model", limit="3")
em.rnu
"""
WORKFLOW = """
import sys
from pathlib import Path
import epistemic_modality as em
from epistemic_modality.cli import main
from epistemic_modality.eval.model_grid import PAPER

assert Path(em.__file__).is_relative_to(sys.prefix), em.__file__
assert PAPER.exists() and Path(em.METRIC).exists() and Path(em.LM_EVAL_TASKS, "exp1.yaml").exists()
assert Path(em.INSPECT_TASKS).exists()
assert main(["check", "--model", sys.argv[1]]) == 0
assert main(["analyze"]) == 0
"""


def tracked_source():
    command = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "--", *SOURCE]
    return set(subprocess.check_output(command, cwd=ROOT, text=True).splitlines())


def call(*command, **options):
    subprocess.run(command, check=True, **options)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_build_check_and_analyze_work_outside_the_checkout(origin, tiny, tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    source = shutil.copytree(ROOT, tmp_path / "source", ignore=JUNK)
    if origin == "wheel":
        call(sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path / "dist", source)
        (package,) = (tmp_path / "dist").iterdir()
        shipped = {name.partition("/")[2] for name in ZipFile(package).namelist() if ".dist-info/" not in name}
        assert shipped == tracked_source()
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
        for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Test"]):
            call(*git, *arguments)
        package = f"git+{source.as_uri()}"

    # A new environment that borrows this one's dependencies. Its editable install is not carried over.
    environment = tmp_path / "environment"
    venv.create(environment)
    python = environment / "bin" / "python"
    call(sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-deps", package)
    packages = Path(sysconfig.get_path("purelib", vars={"base": environment}))
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))

    (empty := tmp_path / "empty").mkdir()
    options = {"cwd": empty, "env": os.environ | {"EPISTEMIC_MODALITY_SOURCES": str(empty)}}
    call(environment / "bin" / "epistemic-modality", "build", "--wording", "paraphrase", "--stories", "2", **options)
    call(python, "-c", WORKFLOW, tiny, **options)
    assert "Items and replies" in (empty / "report" / "report.html").read_text()
    assert len((empty / "report" / "tables" / "words.csv").read_text().splitlines()) == 1 + 6
    if origin == "git":
        files = (packages / "epistemic_modality").rglob("*.*")
        installed = {file.relative_to(packages / "epistemic_modality").as_posix() for file in files}
        assert {name for name in installed if "__pycache__" not in name} == tracked_source()
    else:
        assert_typed(python, empty)


def assert_typed(python, folder):
    functions = [name for name in epistemic_modality.__all__ if name.islower()]
    (folder / "program.py").write_text(TYPED + "".join(f"reveal_type(em.{name})\n" for name in functions))
    # Other libraries are not followed, which saves a minute.
    (folder / "mypy.ini").write_text(
        "[mypy]\nfollow_imports = skip\n[mypy-epistemic_modality.*]\nfollow_imports = silent"
    )
    command = [sys.executable, "-m", "mypy", "--python-executable", python, "program.py"]
    said = subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout
    assert re.findall(r"program.py:(\d+): error: .*\[(.*)\]", said) == [
        ("4", "call-arg"),
        ("5", "arg-type"),
        ("6", "attr-defined"),
    ]
    for name, revealed in zip(
        functions, re.findall(r'Revealed type is "def \((.*?)\)(?: ->.*)?"$', said, re.MULTILINE), strict=True
    ):
        parameters = inspect.signature(getattr(epistemic_modality, name)).parameters
        assert re.findall(r"(\w+): ", revealed) == list(parameters)
