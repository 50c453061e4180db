"""A whole default run from cold, against that of release 1.0.0. Each release has built its own folder before.

The two take turns of a few seconds, each suspended in the other's, so that a change in the machine's speed hits both.
"""

import argparse
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
from baseline import BASELINE, CONFIGS, checked_out, interpreter, timed

COMMAND = "import sys; from epistemic_modality.cli import main; sys.exit(main())"
TURN = 2.0


class Runner:
    def __init__(self, tree: Path, folder: Path, flags: list[str]) -> None:
        timed(tree, "-c", COMMAND, "build", "--dataset", folder)
        self.folder, self.seconds = folder, dict.fromkeys(CONFIGS, 0.0)
        """The first config has the start-up."""
        self.process = subprocess.Popen(**interpreter(tree, "-c", COMMAND, "run", "--dataset", folder, *flags))
        self.process.send_signal(signal.SIGSTOP)

    def take_turn(self) -> None:
        config = next((one for one in CONFIGS if not any(self.folder.glob(f"results/{one}/*"))), CONFIGS[-1])
        start = time.perf_counter()
        self.process.send_signal(signal.SIGCONT)
        with suppress(subprocess.TimeoutExpired):
            if self.process.wait(TURN):
                sys.exit("A run failed.")
        self.process.send_signal(signal.SIGSTOP)
        self.seconds[config] += time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other flags, such as --model, go to `run`.")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder, in which the two datasets stay")
    asked, flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as temporary:
        trees, place = checked_out(Path(temporary)), asked.keep or Path(temporary)
        runners: dict[str, Runner] = {}
        try:
            for name, tree in trees.items():
                runners[name] = Runner(tree, place / tree.name / "dataset", flags)
            while going := [runner for runner in runners.values() if runner.process.poll() is None]:
                for runner in going:
                    runner.take_turn()
        finally:
            for runner in runners.values():
                runner.process.kill()
    table = pd.DataFrame({name: runner.seconds for name, runner in runners.items()})
    table.loc["whole run"] = table.sum()
    print(table.assign(ratio=table[BASELINE] / table["this tree"]).round(2).to_string())


if __name__ == "__main__":
    main()
