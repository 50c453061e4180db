import gc
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock
from stand_in_hub import State, hub_handler, use_hub
from support import ROOT, serving, unavailable

from epistemic_modality.core.store.folder import Folder
from epistemic_modality.dataset_builder.audit.shortcuts import audit
from epistemic_modality.dataset_builder.build import build
from epistemic_modality.dataset_builder.recipe import Recipe
from epistemic_modality.dataset_builder.sources import SOURCES_VARIABLE, Sources
from epistemic_modality.dataset_builder.wording import Wording

# Test processes share the cores, and threads that wait for each other would only slow them down.
os.environ["OMP_NUM_THREADS"] = "1"
gc.set_threshold(50_000)


LONGEST = ("test_hosts", "test_resume", "test_engine", "test_install", "test_page", "test_report", "test_check")
# A test that needs a dataset folder or a saved model is slow without being marked.
SLOW_FIXTURES = {"built", "built_in_full", "format_1", "format_2", "tiny"}


def pytest_collection_modifyitems(items):
    """The longest files start first, so that no worker is left alone with one at the end."""
    items.sort(key=lambda item: item.path.stem not in LONGEST)
    for item in items:
        if not SLOW_FIXTURES.isdisjoint(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    """What has been imported stays, so the garbage collector need not look at it again."""
    gc.freeze()


def pytest_configure(config):
    """Models stay in the user's cache; data sets, metrics and sources don't touch it.

    `datasets` reads its variable when a test file imports it, which is before any fixture.
    """
    root = tempfile.TemporaryDirectory()
    config.add_cleanup(root.cleanup)
    for variable in ("HF_DATASETS_CACHE", "HF_ASSETS_CACHE", "HF_MODULES_CACHE", "HF_METRICS_CACHE"):
        os.environ[variable] = str(Path(root.name, variable))


@pytest.fixture(scope="session")
def sources():
    folder = os.environ.get(SOURCES_VARIABLE)
    if folder and Path(folder).is_dir():
        return Path(folder).resolve()
    return unavailable(f"needs the third-party files: set {SOURCES_VARIABLE}")


@pytest.fixture(scope="session", autouse=True)
def audit_equal_items_once():
    """Many tests build the same items, and auditing them is most of a build's time."""
    scores = {}

    def remembered(*arguments):
        if (key := hash(repr(arguments))) not in scores:
            scores[key] = audit(*arguments)
        return dict(scores[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("epistemic_modality.dataset_builder.item_sets.audit", remembered)
        yield


def _built(factory, name, sources):
    """One worker builds the folder for all."""
    root = factory.getbasetemp().parent if "PYTEST_XDIST_WORKER" in os.environ else factory.getbasetemp()
    with FileLock(root / f"{name}.lock"):
        if not (root / name).exists():
            build(Recipe(0, None, Wording.load(), Sources(sources)), Folder(new := factory.mktemp(name)))
            new.rename(root / name)
    return root / name


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """The configs that need no download. Not to be changed."""
    return _built(tmp_path_factory, "built", tmp_path_factory.mktemp("no_sources"))


@pytest.fixture(scope="session")
def built_in_full(tmp_path_factory, sources):
    return _built(tmp_path_factory, "built_in_full", sources)


@pytest.fixture
def dataset(built, tmp_path):
    return shutil.copytree(built, tmp_path / "epistemic-modality")


@pytest.fixture
def full_dataset(built_in_full, tmp_path):
    return shutil.copytree(built_in_full, tmp_path / "full")


@pytest.fixture
def no_figures(monkeypatch):
    """Drawing the files of its figures is most of a report's time."""
    monkeypatch.setattr("epistemic_modality.analysis.render.files.Figures.draw", lambda *_: None)


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """The folder of a tiny random chat model."""
    from tiny_models import save_tiny

    return save_tiny(tmp_path_factory.mktemp("models") / "tiny-1M")


@pytest.fixture
def hub(tmp_path, monkeypatch):
    state = State()
    with serving(hub_handler(state)) as address:
        use_hub(address, tmp_path, monkeypatch)
        yield state


@pytest.fixture
def format_1(tmp_path, monkeypatch):
    """A copy of the folder that release 1.0.0 wrote. Its runs' model is `model`, in the working directory."""
    monkeypatch.chdir(shutil.copytree(ROOT / "tests" / "promises" / "format_1", tmp_path / "format_1"))
    return Path("folder").resolve()


@pytest.fixture
def format_2(tmp_path, monkeypatch):
    """The same for release 2.0.0."""
    monkeypatch.chdir(shutil.copytree(ROOT / "tests" / "promises" / "format_2", tmp_path / "format_2"))
    shutil.copytree(ROOT / "tests" / "promises" / "format_1" / "model", "model")
    return Path("folder").resolve()
