"""`repair`: takes damaged files out of a folder, so that all the rest works again. They stay under `.work/damaged`."""

import logging

from epistemic_modality.core.errors import UserError
from epistemic_modality.core.store import manifest as manifests
from epistemic_modality.core.store.folder import DAMAGED, Folder
from epistemic_modality.core.store.records import Run
from epistemic_modality.core.store.recovery import files_in, recover
from epistemic_modality.core.store.runs.command_lines import command_lines
from epistemic_modality.core.store.runs.listing import run_names
from epistemic_modality.core.store.transaction import STEPS, DamagedSteps, Transaction, pending_steps

log = logging.getLogger(__name__)


def repair(folder: Folder) -> None:
    """Checks every file, and writes the manifest, the card and `runs` again where they are not as they should be."""
    if not ((folder.path / manifests.FILE).is_file() or folder.has_data()):
        raise UserError(f"There is no dataset in {folder.path}. Check --dataset.")
    _set_aside_damaged_steps(folder)
    folder.initialize()
    with folder.transaction() as transaction:
        check_files(folder, transaction)
    known = {f"results/{run.config}/{run.name}" for run in transaction.manifest.runs}
    for path in files_in(folder.path, "results"):
        if path.rpartition("-")[0] not in known:
            log.warning(
                "%s is kept but not used, since it is damaged or nothing says how it was made.", folder.path / path
            )
    log.info("Checked %s. It has these runs: %s.", folder.path, ", ".join(run_names(folder)) or "none")


def check_files(folder: Folder, transaction: Transaction, copy: Folder | None = None) -> None:
    """A listed file that is missing or damaged is taken from the `copy`, if that has it, and else set aside."""
    manifest = transaction.manifest
    damaged = {path for path in manifest.paths() if not folder.is_intact(path)}
    for path in sorted(damaged):
        if copy and copy.is_intact(path):
            folder.stage(path, copy.read_bytes(path))
            damaged.remove(path)
            log.info("Restored %s from %s.", folder.path / path, copy.path)
    _set_aside_runs(folder, transaction, [run for run in manifest.runs if run.path in damaged])
    for config, items in list(manifest.items.items()):
        for path in damaged.intersection(items.splits.values()):
            log.warning("%s", folder.damage_message(path, manifest))
            if items.file or items.experiment.variant:
                del manifest.items[config]
                log.warning("Until then, the dataset has no config %s.", config)
            transaction.moves[path] = f"{DAMAGED}/{path}"


def set_aside_damaged(folder: Folder, name: str) -> None:
    """Lets the run answer again what it has stored in a damaged file."""
    damaged = [run for run in folder.manifest().runs if run.name == name and not folder.is_intact(run.path)]
    if damaged:
        with folder.transaction() as transaction:
            _set_aside_runs(folder, transaction, damaged)


def _set_aside_damaged_steps(folder: Folder) -> None:
    try:
        pending_steps(folder.path)
    except DamagedSteps as error:
        kept = folder.path / DAMAGED / (folder.path / STEPS).name
        kept.parent.mkdir(exist_ok=True)
        (folder.path / STEPS).replace(kept)
        log.warning("%s It is now %s. If a command was interrupted, run it again.", error, kept)


def _set_aside_runs(folder: Folder, transaction: Transaction, runs: list[Run]) -> None:
    """An earlier file of the same split takes the place of each, if one is left."""
    manifest, paths = transaction.manifest, [run.path for run in runs]
    manifest.runs = [run for run in manifest.runs if run.path not in paths]
    transaction.moves |= {path: f"{DAMAGED}/{path}" for path in paths}
    recover(folder.path, manifest, ignored=paths)
    for run in runs:
        earlier = manifest.find(run.name, run.config)
        log.warning(
            "%s is missing or damaged, so %s keeps %s of its %s answers to %s. This command asks the others again:\n%s",
            folder.path / run.path,
            run.name,
            f"{earlier.rows:,}" if earlier else "none",
            f"{run.rows:,}",
            run.config,
            "\n".join(command_lines(folder, run.name, [run])),
        )
