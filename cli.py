"""The `epistemic-modality` command. It reads flags, and leaves the work to the public functions."""

import argparse
import atexit
import errno
import gc
import json
import logging
import os
import sys
from collections.abc import Callable, Sequence
from importlib import metadata
from typing import Any

import epistemic_modality as api
from epistemic_modality.core.errors import UserError
from epistemic_modality.core.schema.declarations import Declaration, declarations
from epistemic_modality.core.schema.settings import DEFAULT_MODEL, NOT_FOR_CHECK, Options, RequestFlags

DEFAULT_DATASET = "epistemic-modality"
DATASET = f"the dataset folder (default: ./{DEFAULT_DATASET})"
DATASET_OR_HUB = f"{DATASET}, or a Hub dataset as USER/NAME[@REVISION]"


class RequirementNotMet(Exception):
    """`check --require` names a word that the model does not get `knows` for."""


def parser() -> argparse.ArgumentParser:
    """Flags that are not given are not passed on, so each default lives in one place."""
    top = argparse.ArgumentParser(
        prog="epistemic-modality", description=(api.__doc__ or "").splitlines()[0], allow_abbrev=False
    )
    top.add_argument("--version", action="version", version=metadata.version("epistemic-modality"))
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(name: str, action: Any, summary: str, dataset: str = DATASET, among: Any = commands) -> Any:
        sub = among.add_parser(
            name, help=summary, description=summary, argument_default=argparse.SUPPRESS, allow_abbrev=False
        )
        sub.set_defaults(action=action)
        sub.add_argument("--dataset", metavar="DIR", help=dataset)
        return sub.add_argument

    flag = command("build", _calling("build"), "build the dataset folder")
    flag(
        "--sources",
        metavar="DIR",
        help="a local copy of the third-party files (default: $EPISTEMIC_MODALITY_SOURCES, or download)",
    )
    flag("--seed", type=int, metavar="N", help="draws the stories (default: 0)")
    flag(
        "--stories",
        type=int,
        metavar="N",
        help="stories in each procedural config, up to 20,000",
    )
    flag("--wording", metavar="NAME|FILE", help="replace the items' wording with de, zh, paraphrase or a file's")
    flag("--variant", action="append", metavar="NAME|FILE", help="add configs in that wording; can be repeated")
    flag("--wording-template", metavar="FILE", help="write every key with its English text, for a translator")
    flag("--items", action="append", metavar="FILE", help="add a config from a file of your own items; can be repeated")
    flag("--train", type=int, metavar="N", help="add a split `train` of N stories to each procedural config")

    about_model = f"a model's or adapter's Hub id or folder, or a name on the server (default: {DEFAULT_MODEL})"
    flag = command("check", _check, "say which of the six words a model knows", DATASET_OR_HUB)
    flag("--model", metavar="ID|DIR", help=about_model)
    flag("--config", metavar="NAME", help="default: words")
    flag("--method", choices=("choice", "generate"), help="default: choice, or generate on a server or with reasoning")
    flag("--json", action="store_true", dest="as_json", help="print one JSON object")
    flag("--require", nargs="+", action="extend", metavar="WORD", help="exit with 3 unless it knows these, or `all`")
    for declared in declarations(Options):
        if declared.name not in (*NOT_FOR_CHECK, "config", "method"):
            flag(declared.option, **_parsing(declared))

    flag = command("run", _run, "evaluate a model and store its answers as splits", DATASET_OR_HUB)
    flag("--model", metavar="ID|DIR", help=about_model)
    for declared in declarations(Options):
        flag(declared.option, **_parsing(declared))

    flag = command("export", _calling("export"), "write items for a batch API or a study with people", DATASET_OR_HUB)
    flag("--config", required=True, metavar="NAME", help="the config to export")
    flag("--to", required=True, metavar="openai|anthropic|survey|jspsych", help="whose format to write")
    flag("--out", required=True, metavar="FILE", help="where to write")
    flag("--model", metavar="ID", help="for a batch API: the model to ask")
    flag("--lists", type=int, metavar="N", help="for people: the number of lists (default: the fewest that work)")
    for declared in declarations(RequestFlags):
        if declared.name != "config":
            flag(declared.option, **_parsing(declared))

    flag = command("import", _import, "score answers made elsewhere and store them as a run")
    flag("answers", nargs="+", metavar="FILE", help="answers, a batch API's output, or an Inspect log")
    flag("--config", required=True, metavar="NAME", help="the config that was answered")
    flag("--name", required=True, metavar="RUN", help="the run to make or add to")
    flag("--model", metavar="ID", help="who answered (default: the run's name)")
    flag("--buttons", metavar="positions|labels", help="what jsPsych saved of a button, if the files don't show it")

    about_runs = "list, show, remove, rename, merge or regrade runs"
    actions = commands.add_parser("runs", help=about_runs, description=about_runs).add_subparsers(
        required=True, metavar="ACTION"
    )
    command("list", _list, "list the runs, unfinished ones too", DATASET_OR_HUB, actions)
    flag = command("show", _show, "show a run's settings, and the command that repeats it", DATASET_OR_HUB, actions)
    flag("run", metavar="RUN")
    flag = command("remove", _calling("remove_run"), "delete a run's answers", DATASET_OR_HUB, actions)
    flag("run", metavar="RUN")
    flag = command("rename", _calling("rename_run"), "give a run another name", among=actions)
    flag("run", metavar="RUN")
    flag("new", metavar="NEW")
    flag = command("merge", _calling("merge_runs"), "add the runs of another folder", among=actions)
    flag("source", metavar="DIR")
    flag = command("regrade", _calling("regrade"), "read stored replies with today's reader", DATASET_OR_HUB, actions)
    flag("runs", nargs="*", metavar="RUN", help="the runs to regrade (default: all)")

    command("repair", _calling("repair"), "check every file of the dataset folder, and mend what is damaged")

    flag = command("analyze", _analyze, "write the report, figures and tables", DATASET_OR_HUB)
    flag("runs", nargs="*", metavar="RUN", help="the runs to analyse (default: all on the current items)")
    flag("--ratings", action="append", metavar="FILE", help="add a respondent from a table of ratings; can be repeated")
    flag("--paper-participants", action="store_true", help="merge participants who share a number, as the paper does")
    flag(
        "--family",
        action="append",
        nargs=3,
        metavar=("NAME", "SMALL", "LARGE"),
        help="two runs to regress as one family",
    )
    flag("--out", metavar="DIR", help="where to write (default: ./report)")

    flag = command("grid", _grid, "run every model of a grid file, skip what is done, and analyse", DATASET_OR_HUB)
    flag("file", nargs="?", metavar="FILE", help="the grid (default: the papers' own)")
    flag("--out", metavar="DIR", help="where to write the report (default: ./report)")

    flag = command("publish", _publish, "upload the dataset folder to the Hub and tag its version")
    flag("repo_id", metavar="USER/NAME")
    flag("--public", action="store_true", help="make a new repository public (default: private)")
    flag(
        "--without", nargs="+", action="extend", metavar="CONFIG", help="third-party configs, or your own, to leave out"
    )
    flag("--version", metavar="X.Y.Z", help="a new version, needed once the items have changed")
    flag("--yes", action="store_true", help="show the third-party terms without asking")
    return top


def _calling(function: str) -> Callable[..., object]:
    """A public function, which is imported only once its command is chosen."""
    return lambda **flags: getattr(api, function)(**flags)


def _parsing(declared: Declaration) -> dict[str, Any]:
    """How argparse reads a declared setting. Its range is checked where Python callers are checked too."""
    assert declared.flag
    types, shown = declared.types, {"help": declared.flag.help, "metavar": declared.flag.metavar}
    if types == [bool]:
        return {"action": "store_true", "help": declared.flag.help}
    if Sequence in types:
        return shown | {"nargs": "+", "action": "extend"}
    if bool in types:
        return shown | {"nargs": "?", "const": True}
    return shown | {"type": types[0] if len(types) == 1 else str}


def _is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def _run(**flags: Any) -> None:
    # A faulty flag is refused before anything heavy is imported. A file for --system may be a pipe, and is read once.
    Options(**{name: value for name, value in flags.items() if name not in ("model", "dataset", "system")})
    from epistemic_modality.commands import Evaluation

    summary = Evaluation(**flags).summary()
    if _is_main_process():
        summary.show()


def _check(as_json: bool = False, require: Sequence[str] = (), **flags: Any) -> None:
    from epistemic_modality.commands import Check
    from epistemic_modality.core.verdicts.facts import WORDS

    if unknown := [word for word in require if word not in (*WORDS, "all")]:
        raise UserError(f"--require takes {', '.join(WORDS)} or all, not {unknown[0]!r}.")
    summary = Check(**flags).summary()
    if not _is_main_process():
        return
    (table,) = summary.verdicts
    if as_json:
        print(json.dumps(table.as_json()))
    else:
        summary.show(scores=False)
    required = WORDS if "all" in require else require
    if unmet := [word for word in required if word not in table.known_words()]:
        raise RequirementNotMet(f"The model is not shown to know {', '.join(map(repr, unmet))}.")


def _import(**flags: Any) -> None:
    from epistemic_modality.commands import imported

    imported(**flags).show()


def _list(dataset: str = DEFAULT_DATASET) -> None:
    from epistemic_modality.core.store.location import open_dataset
    from epistemic_modality.core.store.runs import listing, terminal

    terminal.print_listing(listing.list_runs(open_dataset(dataset)))


def _show(run: str, dataset: str = DEFAULT_DATASET) -> None:
    from epistemic_modality.core.store.location import open_dataset
    from epistemic_modality.core.store.runs import show, terminal

    terminal.print_details(show.show_run(open_dataset(dataset), run))


def _analyze(family: Sequence[Sequence[str]] = (), **flags: Any) -> None:
    report = api.analyze(families={name: runs for name, *runs in family}, **flags)
    print(f"Report: {report.resolve()}")


def _grid(file: str | None = None, **flags: Any) -> None:
    from epistemic_modality.commands import grid

    names, failures = grid(file, flags.get("dataset", DEFAULT_DATASET))
    if names:
        _analyze(runs=names, **flags)
    if failures:
        raise UserError("\n".join(["These runs failed, and are not in the report:", *failures]))


def _publish(yes: bool = False, **flags: Any) -> None:
    def ask(config: str) -> bool:
        return yes or not sys.stdin.isatty() or input(f"Upload {config}? [y/N] ").strip().lower() in ("y", "yes")

    api.publish(include=ask, **flags)


def main(arguments: Sequence[str] | None = None) -> int:
    flags = vars(parser().parse_args(arguments))
    # Importing torch and transformers makes millions of objects, which the default would search again and again.
    gc.set_threshold(50_000)
    # The interpreter would search them all once more as it ends.
    atexit.register(gc.freeze)
    # What matters in their warnings reaches the user as one of our messages.
    for variable in ("TRANSFORMERS_VERBOSITY", "HF_HUB_VERBOSITY", "TORCH_CPP_LOG_LEVEL"):
        os.environ.setdefault(variable, "error")
    log = logging.getLogger("epistemic_modality")
    log.addHandler(handler := logging.StreamHandler())
    # One process warns for each machine.
    quiet = logging.WARNING if os.environ.get("LOCAL_RANK") == "0" else logging.ERROR
    log.setLevel(logging.INFO if _is_main_process() else quiet)
    try:
        flags.pop("action")(**flags)
    except RequirementNotMet as error:
        print(error, file=sys.stderr)
        return 3
    except UserError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        message = f"Error: {error}."
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            message += " Free some space; the same command goes on from here."
        print(message, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        return 130
    finally:
        log.removeHandler(handler)
    return 0
