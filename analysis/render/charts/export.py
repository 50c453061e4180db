"""Charts as PDF and PNG, for a paper."""

import signal
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from functools import cache, partial
from weakref import WeakSet

from joblib.externals import loky

from epistemic_modality.analysis.render.charts import vega
from epistemic_modality.analysis.render.charts.marks import Json, marks
from epistemic_modality.analysis.render.charts.shapes import Chart
from epistemic_modality.analysis.render.charts.vega_lite import Medium, specification

SUFFIXES = ("pdf", "png")
MAX_WORKERS, IDLE_SECONDS = 3, 300
# The series have Okabe and Ito's palette.
SERIES = ("#0072b2", "#d55e00", "#009e73", "#000000", "#cc79a7", "#e69f00", "#56b4e9")
COLOURS = {"ink": "#000000", "muted": "#666666", "line": "#dddddd"} | {f"s{n}": one for n, one in enumerate(SERIES)}

_drawings = WeakSet[Future]()


def exported(charts: Iterable[Chart]) -> Iterator[dict[str, bytes]]:
    """Each one's files, by suffix. Other processes start on them at once, so the caller can work meanwhile."""
    drawings = [_workers().submit(vega.as_files, for_paper(chart)) for chart in charts]
    _drawings.update(drawings)
    return (drawing.result() for drawing in drawings)


def stop_drawing() -> None:
    """Waits for the few that have begun, since killing workers with a queue makes loky print a traceback."""
    for drawing in _drawings:
        drawing.cancel()
    _workers().shutdown()
    _workers.cache_clear()


@cache
def _workers() -> loky.ProcessPoolExecutor:
    """They leave one core to the caller, and Ctrl-C too. joblib's shared pool is left to the user's program."""
    count = min(max(loky.cpu_count() - 1, 1), MAX_WORKERS)
    ignore_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    return loky.ProcessPoolExecutor(count, timeout=IDLE_SECONDS, initializer=ignore_ctrl_c)


def for_paper(chart: Chart) -> Json:
    """Its whole specification."""
    paper = Medium(756, vega.FONT, COLOURS.__getitem__, on_page=False, legible=_legible)
    return specification(chart, paper) | {"datasets": {"marks": marks(chart)}}


def _legible(text: str) -> str:
    """A character that no font has is spelled by its number, since all of them would be the same box."""
    return "".join(one if vega.has_glyph(one) else f"<U+{ord(one):04X}>" for one in text)
