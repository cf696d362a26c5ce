"""The exception for invalid input, and formatting helpers for its messages."""

import difflib
from collections.abc import Iterable, Sequence

from speciesbridge.hints import Message, format_keywords, format_message


class InputError(ValueError):
    """A `ValueError` for unusable input. The message names the cause and, where there is one, the fix.

    Attributes
    ----------
    message : str or Template
        Text, or a template whose hints `str` formats as Python keywords and other interfaces in their syntax.
    parameter : str or None
        The Python name of the argument at fault, if there is exactly one.

    Examples
    --------
    >>> import speciesbridge as sb
    >>> try:
    ...     sb.load_cohort("counts.tsv", species="yeast")
    ... except sb.InputError as error:
    ...     print(error.parameter)
    species
    """

    def __init__(self, message: Message, parameter: str | None = None) -> None:
        super().__init__(format_message(message, format_keywords))
        self.message, self.parameter = message, parameter

    def with_context(self, context: str) -> InputError:
        """Return the same error with `context`, such as a file name, before its message."""
        return InputError(t"{context}: {self.message}", self.parameter)


def format_items(items: Iterable[object], max_count: int = 5) -> str:
    """Quote the first `max_count` items: `'a', 'b' and 3 more`."""
    return _join_truncated([repr(str(item)) for item in items], max_count)


def format_with_suggestions(names: Sequence[str], candidates: Sequence[str], max_count: int = 5) -> str:
    """Quote the first `max_count` names, each with the candidate that it most resembles."""
    texts = [repr(name) for name in names]
    for index, name in enumerate(names[:max_count]):
        if matches := difflib.get_close_matches(
            name[:200], [candidate[:200] for candidate in candidates], n=1
        ):
            texts[index] += f" (is it {matches[0]!r}?)"
    return _join_truncated(texts, max_count)


def _join_truncated(texts: list[str], max_count: int) -> str:
    joined = ", ".join(texts[:max_count])
    return joined if len(texts) <= max_count else f"{joined} and {len(texts) - max_count:,} more"
