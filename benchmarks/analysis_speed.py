"""The time of `analyze` from cold, against that of release 1.0.0, on one folder of runs that 1.0.0 wrote."""

import argparse
import shutil
import tempfile
from pathlib import Path

from baseline import BASELINE, CONFIGS, checked_out, timed

ANALYZE = "import sys, epistemic_modality as em; em.analyze(dataset=sys.argv[1], out=sys.argv[2])"


def simulate(folder: Path, runs: int) -> None:
    """Families of a small and a large model. It runs under the baseline, so it uses the public interface alone."""
    import datasets
    import numpy as np
    import pandas as pd

    import epistemic_modality as em

    em.build(folder)
    random = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as cache:
        items = {
            name: datasets.load_dataset(str(folder), name, split="test", cache_dir=cache).to_pandas()
            for name in CONFIGS
        }
    asked = items["conditionals"].query("style == 'vanilla'").merge(pd.DataFrame({"sample": range(5)}), "cross")
    for number in range(runs):
        answers = {}
        for config in ("exp1", "exp2"):
            rows = items[config]
            knows = random.random(len(rows)) < 0.1 + 0.6 * number / runs + 0.2 * (number % 2)
            answers[config] = rows[["id"]].assign(
                response=rows["answer"].where(knows, rows["choices"].map(random.choice))
            )
        by_item = {item: random.normal(0, 15) for item in asked["item_id"].unique()}
        ratings = (
            35 + 25 * (asked["relation"] == "POS") + asked["item_id"].map(by_item) + random.normal(0, 12, len(asked))
        )
        answers["conditionals"] = asked[["id", "sample"]].assign(response=ratings.clip(0, 100).astype(int).astype(str))
        model = f"lab/Net{number // 2}-{70 if number % 2 else 7}B"
        for config, rows in answers.items():
            em.import_answers(rows, config, f"run{number}", folder, model=model)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=12, help=f"each answers all of {', '.join(CONFIGS)}")
    parser.add_argument("--folder", type=Path, help="keeps the simulated runs here, and uses them if they exist")
    parser.add_argument("--simulate", action="store_true", help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.simulate:
        simulate(asked.folder, asked.runs)
        return
    with tempfile.TemporaryDirectory() as temporary:
        place = Path(temporary)
        trees, folder = checked_out(place), asked.folder or place / "folder"
        if not folder.exists():
            timed(trees[BASELINE], __file__, "--simulate", "--folder", folder, "--runs", asked.runs)
        print("             wall (s)  CPU (s)  report.html (MB)")
        times = []
        for name, tree in trees.items():
            times.append(timed(tree, "-c", ANALYZE, shutil.copytree(folder, tree / "folder"), tree / "report"))
            size = (tree / "report" / "report.html").stat().st_size / 1e6
            print(f"{name:11}  {times[-1][0]:8.1f}  {times[-1][1]:7.1f}  {size:16.1f}", flush=True)
        print(f"{'ratio':11}  {times[0][0] / times[1][0]:8.1f}  {times[0][1] / times[1][1]:7.1f}")


if __name__ == "__main__":
    main()
