"""Logistic regressions of a right answer, with tests clustered by story, and Firth's penalty for separated data.

statsmodels and scikit-learn take a second to load, so the functions that need them import them.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from epistemic_modality.analysis.stats.cells import Cells
from epistemic_modality.analysis.stats.clustering import ClusteredTests
from epistemic_modality.analysis.stats.contrasts import INTERCEPT, SIZE, coding
from epistemic_modality.analysis.stats.random_effects import mixed_aic
from epistemic_modality.analysis.stats.separation import firth, separated
from epistemic_modality.core.errors import NotEstimable, require_columns
from epistemic_modality.core.schema.experiment import Experiment
from epistemic_modality.core.statistics.intervals import PARTICIPANT, by_people
from epistemic_modality.core.statistics.significance import p_of_z


@dataclass(frozen=True)
class AccuracyModel:
    experiment: Experiment
    answers: pd.DataFrame
    design: pd.DataFrame
    b: NDArray
    covariance: NDArray
    """That which would hold if all answers were independent."""
    firth: bool
    """Whether the data are separated, so that the fit is penalised."""
    notes: list[str]
    clustered: bool = True

    @cached_property
    def correct(self) -> NDArray:
        return self.answers["correct"].to_numpy(float)

    @cached_property
    def fitted(self) -> NDArray:
        return special.expit(self.design.to_numpy() @ self.b)

    @cached_property
    def aic(self) -> float:
        """From the plain likelihood, at the penalised estimate if the fit is Firth's."""
        return Cells.of(self.design.to_numpy(), self.correct).aic(self.b)

    @cached_property
    def replication(self) -> "AccuracyModel":
        """The fit of Li et al., whose tests take all answers as independent, so that its p-values can be far too small.

        In a family it has only those interactions with size that backward elimination by AIC keeps.
        """
        interactions = [term for term in self.design if term.startswith(f"{SIZE} × ")]
        if not interactions:
            return replace(self, clustered=False)
        design = _eliminate(self.design, self.correct, interactions)
        return replace(_fit(self.experiment, self.answers, design, []), clustered=False)

    def coefficients(self) -> pd.DataFrame:
        rows = zip(self.design.columns, np.eye(len(self.b)), strict=True)
        return pd.DataFrame({"term": term} | self._test(weights) for term, weights in rows)

    def _test(self, weights: NDArray) -> dict[str, object]:
        if self.clustered:
            return self._clustered_tests.test(weights)
        b, se = weights @ self.b, np.sqrt(weights @ self.covariance @ weights)
        return {"b": b, "se": se, "z": b / se, "p": p_of_z(b / se)}

    @cached_property
    def _clustered_tests(self) -> ClusteredTests:
        ways = [self.experiment.unit, PARTICIPANT] if by_people(self.answers) else [self.experiment.unit]
        spread = np.sqrt(self.fitted * (1 - self.fitted))
        design, residuals = self.design.to_numpy() * spread[:, None], (self.correct - self.fitted) / spread
        return ClusteredTests.of(self.b, design, residuals, self.answers[ways], self.firth)

    def against_base(self) -> pd.DataFrame:
        """Each level's log odds minus those of its factor's base level. In a family, averaged over the two sizes."""
        rows = []
        for factor in dict.fromkeys(c.factor for c in self.experiment.contrasts if c.name in self.design):
            terms, codes = coding(self.experiment, factor)
            at, (base, *others) = self.design.columns.get_indexer(terms), codes
            for level in others:
                weights = np.zeros(len(self.b))
                weights[at] = codes[level] - codes[base]
                rows.append({"factor": factor, "level": str(level), "base": str(base)} | self._test(weights))
        if not rows:
            raise NotEstimable("No factor has answers at all of its levels.")
        return pd.DataFrame(rows)

    def summary(self) -> dict[str, object]:
        from sklearn.metrics import auc

        right, tjur_r2, area = self.correct == 1, np.nan, np.nan
        if right.any() and not right.all():
            tjur_r2 = self.fitted[right].mean() - self.fitted[~right].mean()
            area = auc(*self._roc)
        fit = "Firth" if self.firth else "maximum likelihood"
        return {"fit": fit, "n": len(right), "aic": self.aic, "tjur_r2": tjur_r2, "auc": area}

    def roc(self) -> pd.DataFrame:
        if not 0 < self.correct.mean() < 1:
            raise NotEstimable("A ROC curve needs both right and wrong answers.")
        false_positives, true_positives = self._roc
        return pd.DataFrame({"false_positive_rate": false_positives, "true_positive_rate": true_positives})

    def random_effects(self) -> pd.DataFrame:
        """Whether adding a random intercept, or one with a slope for size, lowers AIC."""
        if self.firth:
            raise NotEstimable("With separated data the likelihood has no maximum, so random effects are not compared.")
        candidates = {"1": [INTERCEPT]}
        if SIZE in self.design:
            candidates["1 + size"] = [INTERCEPT, SIZE]
        rows = []
        for factor in self.experiment.random_effects:
            groups, levels = pd.factorize(self.answers[factor])
            if len(levels) < 2:
                continue
            for terms, columns in candidates.items():
                aic = mixed_aic(self.design.to_numpy(), self.design[columns].to_numpy(), self.correct, groups, self.b)
                rows.append((f"({terms} | {factor})", aic, self.aic, aic < self.aic))
        if not rows:
            raise NotEstimable("A random effect needs more than one story.")
        return pd.DataFrame(rows, columns=["effect", "aic", "aic_without", "improves"])

    @cached_property
    def _roc(self) -> tuple[NDArray, NDArray]:
        from sklearn.metrics import roc_curve

        # Cells that are equal but for rounding must tie.
        return roc_curve(self.correct, self.fitted.round(10))[:2]


def fit_accuracy(
    answers: pd.DataFrame, experiment: Experiment, large: pd.DataFrame | None = None, word: Callable[[str], str] = str
) -> AccuracyModel:
    """Regresses `correct` in a result split on the config's contrasts.

    With `large`, the split of a family's larger model, size is added, with its interactions.
    `word` gives what the notes call a factor.
    """
    splits = [answers] if large is None else [answers, large]
    needed = ["correct", experiment.unit, *experiment.random_effects, *(c.factor for c in experiment.contrasts)]
    for split in splits:
        require_columns(split, *needed)
    used = dict.fromkeys([*needed, PARTICIPANT])
    answers = pd.concat([split.filter(used) for split in splits], ignore_index=True)
    levels = {c.factor: answers[c.factor].tolist() for c in experiment.contrasts}

    # Without one of its levels, a factor's other codes would no longer mean what their names say.
    partial = {c.factor for c in experiment.contrasts if not set(c.codes) <= set(levels[c.factor])}
    notes = [f"Some levels of {word(factor)} have no answers, so it is left out." for factor in sorted(partial)]
    codes = {
        c.name: np.array([c.codes.get(level, 0.0) for level in levels[c.factor]], float)
        for c in experiment.contrasts
        if c.factor not in partial
    }
    main, interactions = {INTERCEPT: np.ones(len(answers))}, {}
    if large is not None:
        main[SIZE] = np.repeat([-0.5, 0.5], [len(split) for split in splits])
        interactions = {f"{SIZE} × {name}": main[SIZE] * column for name, column in codes.items()}
    design = pd.DataFrame(main | codes | interactions)
    if np.linalg.matrix_rank(design) < design.shape[1]:
        raise NotEstimable("There are too few items to tell the factors apart.")
    return _fit(experiment, answers, design, notes)


def _fit(experiment: Experiment, answers: pd.DataFrame, design: pd.DataFrame, notes: list[str]) -> AccuracyModel:
    cells = Cells.of(design.to_numpy(), answers["correct"].to_numpy(float))
    if not separated(cells):
        return AccuracyModel(experiment, answers, design, *_maximum_likelihood(cells), False, notes)
    note = (
        "The data are separated, as when a model gives one answer throughout, so maximum likelihood diverges. These "
        "are Firth's penalised estimates."
    )
    return AccuracyModel(experiment, answers, design, *firth(cells), True, [*notes, note])


def _maximum_likelihood(cells: Cells) -> tuple[NDArray, NDArray]:
    """The estimate and its covariance. With separated data only the likelihood converges."""
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    counts = np.column_stack([cells.right, cells.n - cells.right])
    # statsmodels warns of separation whenever a model fits its cells exactly. `separated` is the test of that.
    with warnings.catch_warnings(action="ignore"):
        fit = GLM(counts, cells.x, Binomial()).fit(tol=1e-10)
        # `cov_params` has the weights of the last step but one, which shows in the sixth digit.
        return fit.params, np.linalg.pinv(-fit.model.hessian(fit.params, scale=1, observed=False))


def _eliminate(design: pd.DataFrame, correct: NDArray, optional: list[str]) -> pd.DataFrame:
    """Drops optional terms, one at a time, while that lowers AIC, which converges under separation too."""
    cells = Cells.of(design.to_numpy(), correct)

    @cache
    def aic(*without: str) -> float:
        kept = replace(cells, x=cells.x[:, ~design.columns.isin(without)])
        return kept.aic(_maximum_likelihood(kept)[0])

    dropped: list[str] = []
    while left := [name for name in optional if name not in dropped]:
        aics = np.array([aic(*dropped, name) for name in left])
        if aics.min() >= aic(*dropped):
            break
        # Under separation two terms can tie. The first of them goes, so that rounding errors don't choose.
        dropped.append(left[np.argmax(aics < aics.min() + 1e-6)])
    return design.drop(columns=dropped)
