"""Differences and spreads in plain sentences."""

from collections.abc import Sequence

import pandas as pd

from epistemic_modality.analysis.render.blocks import Row
from epistemic_modality.analysis.render.labels import wording_phrase
from epistemic_modality.analysis.render.prose import listed
from epistemic_modality.core.errors import counted


def on_difference(row: Row) -> str:
    """`row` holds a difference in accuracy."""
    who, wording = f"On “{row['config'].text}”, {row['run'].title}", wording_phrase(row["variant"].name)
    if pd.isna(row["difference_low"]):
        return f"{who} answered too few of the same items in {wording} and in the original to compare them."
    text = (
        f"{who} gets {row['in_variant']:.1%} right in {wording} and {row['in_original']:.1%} in the original, on the "
        f"{counted(row['n'], 'item')} answered in both: a difference of {_points(row, 'difference')}"
    )
    if row["unread_could_explain"]:
        return f"{text}, which unread replies could explain. {_on_unread(row)}"
    if row["clear"]:
        text += "."
    elif row["difference_low"] > 0 or row["difference_high"] < 0:
        text += ", which is not clear after the correction for several comparisons."
    else:
        text += ", which is no clear difference."
    if row["unread_in_variant"] or row["unread_in_original"]:
        text += f" {_on_unread(row)}"
    return text


def _on_unread(row: Row) -> str:
    text = (
        f"In {wording_phrase(row['variant'].name)} {row['unread_in_variant']:.1%} of the replies were unread, and in "
        f"the original {row['unread_in_original']:.1%}."
    )
    if pd.notna(row["read_difference_low"]):
        text += f" Where both were read, the difference is {_points(row, 'read_difference')}."
    return text


def headline(rows: Sequence[Row]) -> str:
    """From all differences in accuracy on one config."""
    tested = [row for row in rows if pd.notna(row["difference_low"])]
    if len(rows) == 1:
        return on_difference(rows[0])
    title = f"“{rows[0]['config'].text}”"
    if not tested:
        return f"On {title}, the runs have too few answers to compare the wordings."
    if len(tested) < len(rows):
        untested = counted(len(rows) - len(tested), "other comparison")
        return f"{headline(tested)} Too few items were answered for {untested}."
    clear = [row for row in tested if row["clear"] and not row["unread_could_explain"]]
    unread = [row for row in tested if row["clear"] and row["unread_could_explain"]]
    among = f"{counted(len(tested), 'comparison')} with the original"
    if clear:
        row = max(clear, key=_effect)
        text = (
            f"On {title}, the wording changes the accuracy clearly in {len(clear)} of {among}. Its largest effect is "
            f"on {row['run'].title}, which gets {row['in_variant']:.1%} right in "
            f"{wording_phrase(row['variant'].name)} and {row['in_original']:.1%} in the original: a difference of "
            f"{_points(row, 'difference')}."
        )
        if pd.notna(row["read_difference"]):
            text += f" {_on_unread(row)}"
        if unread:
            text += f" In {counted(len(unread), 'other comparison')}, unread replies could explain the difference."
        return text
    if unread:
        return f"On {title}, the accuracy differs in {len(unread)} of {among}, but unread replies could explain that."
    low, high = min(row["difference_low"] for row in tested), max(row["difference_high"] for row in tested)
    return (
        f"On {title}, no wording changes the accuracy clearly, in {among}. Their 95% intervals lie between "
        f"{_number(low)} and {_number(high)} points."
    )


def _effect(row: Row) -> float:
    """The size of a difference, as far as it holds both with and without the unread replies."""
    return min(abs(row[column]) for column in ("difference", "read_difference") if pd.notna(row[column]))


def on_spread(row: Row) -> str:
    who = f"On “{row['config'].text}”, {row['run'].title}"
    if pd.isna(row["over_stories"]):
        return f"{who} has too few stories in all of its wordings and seeds to compare them."
    spreads = [f"{_number(row['over_stories'])} points over draws of the stories"]
    if row["wordings"] > 1:
        spreads.insert(0, f"{_points(row, 'over_wordings')} over {row['wordings']} wordings")
    if pd.notna(row["over_seeds"]):
        spreads.append(f"{_number(row['over_seeds'])} points over {row['seeds']} seeds")
    measure = "accuracy" if row["measure"] == "accuracy" else "mean rating"
    sentences = [f"{who} has a spread in {measure} of {listed(spreads)}."]
    if row["unread_could_explain"]:
        sentences.append("Unread replies could explain the spread over wordings.")
    elif row["over_wordings_low"] == 0:
        sentences.append("Noise alone could give the spread over wordings.")
    if pd.notna(row["read_over_wordings"]):
        sentences.append(f"Where all replies were read, that over wordings is {_points(row, 'read_over_wordings')}.")
    return " ".join(sentences)


def _points(row: Row, column: str) -> str:
    return f"{_number(row[column])} points [{_number(row[f'{column}_low'])}, {_number(row[f'{column}_high'])}]"


def _number(share: float) -> str:
    return f"{100 * share:z.1f}".replace("-", "−")
