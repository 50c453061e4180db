"""The reader's terms for configs, factors and columns, from a `glossary.toml`. A name that it lacks is shown as is."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import resources

from epistemic_modality.analysis.render.charts.shapes import Name, Naming
from epistemic_modality.analysis.render.citations import cite
from epistemic_modality.analysis.render.labels import wording_phrase
from epistemic_modality.analysis.render.prose import bracketed, titled
from epistemic_modality.core.schema.experiment import Experiment


@dataclass(frozen=True)
class Term:
    """A column of a table."""

    heading: str = ""
    meaning: str = ""
    """It is given where a section first has the column."""
    percent: bool = False
    decimals: int = 3
    optional: bool = False
    """Whether the column is shown only if some row has something to say in it."""
    values: Mapping[str, str] = field(default_factory=dict)


PLAIN = Term()


@dataclass(frozen=True)
class Factors:
    """For each factor of the items, its `title` and a term for each level."""

    terms: Mapping[str, Mapping[str, str]] = field(default_factory=dict)

    def title(self, factor: str) -> str:
        return self.terms[factor]["title"] if factor in self.terms else titled(factor)

    def level(self, factor: str, level: object) -> str:
        text = str(level)
        if factor in self.terms:
            return self.terms[factor].get(text) or titled(text)
        return {"True": "Yes", "False": "No"}.get(text, text)

    def naming(self, factor: str) -> Naming:
        """What names its levels in a chart."""
        return lambda level: Name(self.level(factor, level))


@dataclass(frozen=True)
class Description:
    """Of one config."""

    title: str
    question: str
    """What it asks. Its section opens with this."""
    items: str = "items of our own"
    """What it holds, as a paper's methods say it."""
    seeded: bool = False
    """Whether its items depend on the seed of the build."""
    filters: Sequence[str] = ()
    """Columns besides its factors by which the page can filter its items."""
    factors: Factors = Factors()

    def adapted_to(self, experiment: Experiment) -> "Description":
        """For a variant of this config, or for the config as drawn with another seed."""
        remarks, question, items = [], self.question, self.items
        if experiment.redrawn_from:
            remarks.append(f"seed {experiment.redrawn_seed}")
        if experiment.variant:
            wording = wording_phrase(experiment.variant)
            remarks.append(wording.removeprefix("the "))
            question += f" These are the items of {experiment.original} in {wording}. The report keeps the original's "
            question += "names for the words and the conditions."
            items = f"items of {experiment.original} in {wording}, which in the original are {items}"
        return replace(self, title=bracketed(self.title, remarks), question=question, items=items)


@dataclass(frozen=True)
class Glossary:
    columns: Mapping[str, Term]
    factors: Factors
    configs: Mapping[str, Description]

    def describe(self, experiment: Experiment) -> Description | None:
        description = self.configs.get(experiment.base)
        return description and description.adapted_to(experiment)

    def term(self, column: str) -> Term:
        return self.columns.get(column, PLAIN)

    def heading(self, column: str) -> str:
        """A symbol such as r or SE keeps its case."""
        if heading := self.term(column).heading:
            return heading
        if column in self.factors.terms:
            return self.factors.title(column)
        return column if len(column) < 3 else titled(column)

    def value(self, column: str, text: str) -> str:
        if column in self.factors.terms:
            return self.factors.level(column, text)
        return self.term(column).values.get(text, text)


def read_glossary(package: str | None) -> Glossary:
    """The `glossary.toml` of a package. Its columns join those that all tables share."""
    files = (resources.files(str(name)) / "glossary.toml" for name in (__package__, package))
    shared, own = (tomllib.loads(file.read_text("utf-8")) for file in files)
    columns = shared["columns"] | own.get("columns", {})
    factors, configs = own.get("factors", {}), {}
    for name, entry in own.get("configs", {}).items():
        entry["items"] = re.sub(r"\[@(\w+)\]", lambda key: cite(key[1]), entry["items"])
        entry["factors"] = Factors(factors | entry.get("factors", {}))
        configs[name] = Description(**entry)
    return Glossary({name: Term(**entry) for name, entry in columns.items()}, Factors(factors), configs)


SHARED = read_glossary(__package__)
