"""Tells which values of a wording file are English, so that no translation gives items in two languages."""

import re
from collections.abc import Iterable, Mapping
from typing import Any


def words_in(value: Any) -> list[str]:
    """Those of a text, or of a list's entries, in lower case. A placeholder is no word."""
    if isinstance(value, list):
        return [word for entry in value for word in words_in(entry)]
    if isinstance(value, Mapping):
        return words_in(value.get("text"))
    if isinstance(value, str):
        return re.findall(r"[^\W\d_]+", re.sub(r"\{.*?\}", " ", value).casefold())
    return []


def is_untranslated(value: Any, english: Any) -> bool:
    """Whether a value, or an entry of a list, still has its English words. A list may keep some of its names."""
    if value == english:
        return bool(words_in(english))
    return bool(english_entries(value, english))


def english_entries(value: Any, english: Any) -> list[str]:
    """The common words that a partly translated list has kept."""
    if not isinstance(value, list) or value == english:
        return []
    return [ours for ours, theirs in zip(value, english, strict=False) if ours == theirs and _is_common_word(theirs)]


def reads_as_english(values: Iterable[Any], english: Iterable[Any]) -> bool:
    """Whether at least half of the words of its sentences occur in the `english` ones.

    Lists are no evidence, since new stories in English have new nouns too.
    """
    known = {word for value in english for word in words_in(value)}
    used = [word for value in values if isinstance(value, str) for word in words_in(value)]
    return 2 * sum(word in known for word in used) >= len(used)


def _is_common_word(entry: Any) -> bool:
    return isinstance(entry, str) and entry.islower()
