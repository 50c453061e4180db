"""Charts as PDF and PNG, for a paper."""

import signal
from concurrent.futures import Future
from functools import partial

from joblib.externals import loky

from epistemic_modality.analysis.render.charts import vega
from epistemic_modality.analysis.render.charts.marks import Json, marks
from epistemic_modality.analysis.render.charts.shapes import Chart
from epistemic_modality.analysis.render.charts.vega_lite import Medium, specification

SUFFIXES = ("pdf", "png")
MAX_WORKERS = 3
# The series have Okabe and Ito's palette.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#000000", "#cc79a7", "#e69f00", "#56b4e9")
COLOURS = {"ink": "#000000", "muted": "#666666", "line": "#dddddd"} | {f"s{n}": one for n, one in enumerate(SERIES)}


class Exporter:
    """Draws in other processes, so the caller can work meanwhile. They leave it one core, and Ctrl-C too."""

    def __init__(self) -> None:
        count = min(max(loky.cpu_count() - 1, 1), MAX_WORKERS)
        ignore_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
        # joblib's shared pool is left to the user's program.
        self._workers = loky.ProcessPoolExecutor(count, initializer=ignore_ctrl_c)
        self._drawings: list[Future[dict[str, bytes]]] = []

    def start(self, chart: Chart) -> Future[dict[str, bytes]]:
        """Its files, by suffix."""
        self._drawings.append(self._workers.submit(vega.as_files, for_paper(chart)))
        return self._drawings[-1]

    def close(self) -> None:
        """Waits for the few that have begun, since killing workers with a queue makes loky print a traceback."""
        for drawing in self._drawings:
            drawing.cancel()
        self._workers.shutdown()


def for_paper(chart: Chart) -> Json:
    """Its whole specification."""
    paper = Medium(756, vega.FONT, COLOURS.__getitem__, on_page=False, legible=_legible)
    return specification(chart, paper) | {"datasets": {"marks": marks(chart)}}


def _legible(text: str) -> str:
    """A character that no font has is spelled by its number, since all of them would be the same box."""
    return "".join(one if vega.has_glyph(one) else f"<U+{ord(one):04X}>" for one in text)
