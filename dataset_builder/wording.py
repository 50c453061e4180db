"""Wording files: every sentence and word of a generated item, as TOML data.

A placeholder is `{name}` or `{name.form}`. A capital first letter, as in `{Name}`, capitalises the value.
Filling one in is a dictionary look-up, so a wording file can't run code.
"""

import difflib
import hashlib
import json
import logging
import re
import tomllib
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from epistemic_modality.core import languages
from epistemic_modality.core.errors import UserError
from epistemic_modality.dataset_builder.untranslated import is_untranslated, reads_as_english

log = logging.getLogger(__name__)

FORMAT = 1
SHIPPED = Path(__file__).parent / "wordings"
MAX_BYTES = 1_000_000
UNNAMED = "und"
"""ISO 639's code for an undetermined language."""
SAME_AS_ENGLISH = "language.same_as_english"
FIXED_STORIES = (".casts", ".stories")
"""The endings of the keys that give whole stories, in place of drawn ones."""

Word = str | Mapping[str, str]
"""A plain string, or a table of its `text` and other forms, such as `a` or `dative`."""

_PLACEHOLDER = re.compile(r"\{([A-Za-z_]+)(?:\.([a-z_]+))?\}")
# Scene-setting that a paraphrase may drop. Any other placeholder carries part of the design.
OPTIONAL_PLACEHOLDERS = {"thing", "other", "person", "count", "situation", "number", "replies"}

# These two values stand in the card.
_LANGUAGE_PATTERNS = {
    "language.code": (r"[a-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}", "an ISO 639 code, such as `fr` or `pt-BR`"),
    "language.name": (r"\w[^\x00-\x1f\\`*_\[\]<>|&$~!]{0,59}", "a name of up to 60 letters, such as `French`"),
}


class WordingError(UserError):
    def __init__(self, origin: str, key: str, reason: str) -> None:
        super().__init__(f"Wording {origin}, key `{key}`: {reason}.")


class UntranslatedKey(WordingError):
    def __init__(self, origin: str, key: str) -> None:
        super().__init__(origin, key, f"it is still English. Translate it, or list it in `{SAME_AS_ENGLISH}`")
        self.key = key


@dataclass(frozen=True)
class Wording:
    name: str
    entries: Mapping[str, Any]
    """Values by dotted key."""
    untranslated: frozenset[str] = frozenset()
    """The keys that a translation has left in English. Reading one is an error."""
    file: str | None = None
    """The name of the user's file that it was read from."""
    changes: Mapping[str, Any] = field(default_factory=dict)
    """The entries in which it differs from the default wording, and its language."""

    @classmethod
    def load(cls, file: str | Path | None = None, needs_language: bool = False) -> "Wording":
        """The default wording, with the keys that `file` (a path or a shipped wording's name) replaces."""
        if file is None:
            return cls("default", _default())
        path = Path(file)
        if not path.is_file():
            if file not in shipped_wordings():
                others = ", ".join(name for name in shipped_wordings() if name != "default")
                raise UserError(f"There is no wording file {file}. Give a path, or a shipped one: {others}.")
            return cls.load_shipped(str(file))
        changes = _changes_in(path)
        if "language.code" not in changes:
            if needs_language:
                raise WordingError(path.stem, "language.code", 'a variant must name its language, such as "fr" or "en"')
            changes |= _presumed_language(path.stem, changes)
        return cls.from_changes(path.stem, changes, path.name)

    @classmethod
    @cache
    def load_shipped(cls, name: str) -> "Wording":
        return cls.from_changes(name, _read_folder(SHIPPED / name))

    @classmethod
    def from_changes(cls, name: str, changes: Mapping[str, Any], file: str | None = None) -> "Wording":
        """For a shipped language, the keys of the readers that `changes` lacks are those of that language."""
        default, code = _default(), changes["language.code"]
        language = code.partition("-")[0]
        if language == languages.ENGLISH:
            return cls(name, default | dict(changes), frozenset(), file, changes)
        phrases = languages.shipped_phrases(language) if language in languages.SHIPPED else {}
        entries = default | {"language.name": code, **phrases, **changes}
        accepted = {*entries[SAME_AS_ENGLISH], *phrases}
        # Languages share words such as "option", and a reader's list that has an English one does no harm.
        accepted |= {key for key in default if key.startswith("replies.") and entries[key] != default[key]}
        english = {key for key in default.keys() - accepted if is_untranslated(entries[key], default[key])}
        return cls(name, entries, frozenset(english), file, changes)

    @property
    def label(self) -> str:
        """Its name and a digest of its text, as a folder records them."""
        digest = hashlib.sha256(json.dumps(self.entries, sort_keys=True).encode()).hexdigest()
        return f"{self.name}@{digest[:16]}"

    @property
    def is_translation(self) -> bool:
        return self.entries["language.code"].partition("-")[0] != languages.ENGLISH

    def __getitem__(self, key: str) -> Any:
        if key in self.untranslated:
            raise UntranslatedKey(self.name, key)
        return self.entries[key]

    def refuse(self, key: str, reason: str) -> WordingError:
        return WordingError(self.name, key, reason)

    def say(self, key: str, /, **values: Word) -> str:
        def fill(match: re.Match[str]) -> str:
            name, form = match.groups()
            if name.lower() not in values:
                known = ", ".join(f"{{{name}}}" for name in values) or "none"
                raise self.refuse(key, f"{match[0]} is not one of its placeholders ({known})")
            word = values[name.lower()]
            filled = _given_form(word, form)
            if filled is None and not self.is_translation:
                filled = _english_form(word, form)
            if filled is None:
                raise self.refuse(key, f"{match[0]} needs the form `{form}`, which '{text(word)}' lacks")
            return filled[:1].upper() + filled[1:] if name[0].isupper() else filled

        return _PLACEHOLDER.sub(fill, self[key])

    def series(self, conjunction: str, words: Sequence[str]) -> str:
        """'a, b and c' or 'a, b or c'."""
        *most, last = words
        return self[f"lists.{conjunction}"].join([self["lists.comma"].join(most), last]) if most else last

    def vocabulary(self, key: str, at_least: int) -> list[Word]:
        if len(self[key]) < at_least:
            raise self.refuse(key, f"it needs at least {at_least} entries and has {len(self[key])}")
        return self[key]


def text(word: Word) -> str:
    return word if isinstance(word, str) else word["text"]


def _given_form(word: Word, form: str | None) -> str | None:
    if form is None:
        return text(word)
    return None if isinstance(word, str) else word.get(form)


def _english_form(word: Word, form: str | None) -> str | None:
    if form == "a":
        return f"{'an' if text(word)[0].lower() in 'aeiou' else 'a'} {text(word)}"
    return form if form in ("is", "was") else None


def placeholders(sentence: str) -> list[str]:
    return list(dict.fromkeys(name.lower() for name, _ in _PLACEHOLDER.findall(sentence)))


def is_word(entry: object) -> bool:
    forms = entry if isinstance(entry, dict) else {"text": entry}
    return "text" in forms and all(isinstance(form, str) and form.strip() for form in forms.values())


def shipped_wordings() -> list[str]:
    return sorted(file.parent.name for file in SHIPPED.glob("*/language.toml"))


def _default() -> dict[str, Any]:
    return {**_read_folder(SHIPPED / "default"), **languages.shipped_phrases(languages.ENGLISH)}


def _changes_in(path: Path) -> dict[str, Any]:
    entries, default = _read(path), _default()
    for key, value in entries.items():
        if key not in default:
            near = difflib.get_close_matches(key, default, n=1)
            hint = f"; the nearest is `{near[0]}`" if near else ""
            raise WordingError(path.stem, key, f"there is no such key{hint}. CHANGELOG.md lists retired keys")
        if value != default[key] and (reason := _fault(key, value, default[key])):
            raise WordingError(path.stem, key, reason)
    for key in entries.get(SAME_AS_ENGLISH, ()):
        if not isinstance(key, str) or key not in default:
            raise WordingError(path.stem, SAME_AS_ENGLISH, f"it lists `{key}`, and there is no such key")
    return {key: value for key, value in entries.items() if value != default[key] or key == "language.code"}


def _presumed_language(name: str, changes: Mapping[str, Any]) -> dict[str, str]:
    # The default wording also has the German instructions of `evidence_de` and `commitment_de`.
    english = [value for key, value in _default().items() if not key.partition(".")[0].endswith("_de")]
    english += _read_folder(SHIPPED / "paraphrase").values()
    if not reads_as_english(changes.values(), english):
        return {"language.code": UNNAMED, "language.name": "an unnamed language"}
    log.warning(
        "The wording %s has no `language.code`, so it is taken to be English, and the keys that it lacks keep their "
        "English text. If it is a translation, give its code.",
        name,
    )
    return {"language.code": languages.ENGLISH}


@cache
def _read_folder(folder: Path) -> Mapping[str, Any]:
    return {key: value for part in sorted(folder.glob("*.toml")) for key, value in _read(part).items()}


def _read(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"The wording file {path} is larger than the limit of {MAX_BYTES:,} bytes.")
    try:
        content = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
        entries = dict(languages.flattened(tomllib.loads(content)))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise UserError(f"The wording file {path} is not TOML in UTF-8: {error}.") from error
    if entries.pop("format", FORMAT) != FORMAT:
        raise WordingError(path.stem, "format", f"this release reads format {FORMAT}")
    return entries


def _fault(key: str, value: Any, default: Any) -> str | None:
    if key in _LANGUAGE_PATTERNS:
        pattern, meaning = _LANGUAGE_PATTERNS[key]
        return None if isinstance(value, str) and re.fullmatch(pattern, value) else f"it must be {meaning}"
    if isinstance(default, str):
        return _sentence_fault(value, default)
    if not isinstance(value, list):
        return "it must be a list"
    if key.endswith(FIXED_STORIES):
        return None  # The experiment that gives out the roles checks them.
    if key.startswith("replies.") and not all(isinstance(entry, str) for entry in value):
        return "each entry must be a string"
    if not all(map(is_word, value)):
        return "each entry must be a string, or a table of strings with a `text`"
    words = [text(entry) for entry in value]
    return "it lists a word twice" if len(set(words)) < len(words) else None


def _sentence_fault(value: Any, default: str) -> str | None:
    if not isinstance(value, str):
        return "it must be a string"
    if default.strip() and not value.strip():
        return "it is empty"
    if re.search("[{}]", _PLACEHOLDER.sub("", value)):
        return "braces may only enclose a placeholder, as in {name} or {name.form}"
    missing = sorted(set(placeholders(default)) - set(placeholders(value)) - OPTIONAL_PLACEHOLDERS)
    return f"it lacks {{{missing[0]}}}, which the design needs" if missing else None
