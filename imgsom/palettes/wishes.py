"""The colors that a search asks for, read from text as people type and paste it."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from imgsom.color import RGB, family_named, find_color, parse_color
from imgsom.errors import UsageError

MOST_WISHES = 16  # a stored palette has no more colors
MOST_WORDS = 6  # in one color of a list

# Lists come with commas, quotes and brackets, or as 264653-2a9d8f at the end of an address.
_BETWEEN = re.compile(r"""(?:https?://\S*/|(?<=\w)-|[\s,;|'"\[\]()])*""")
_WORD = re.compile(r"""-?[^-\s,;|:'"\[\]()]+""")
_SHARE = re.compile(r"""\)?(?:\s*:\s*([^\s,;'"\]]*(?: %)?)|\s+\(?([0-9.]+ ?%))""")
_PERCENT = re.compile(r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+) ?%")


@dataclass(frozen=True)
class ColorWish:
    rgb: RGB
    share: float | None = None
    """The part of the picture, in 0..1. None asks for as much as possible."""
    family: str | None = None
    """An everyday name such as "red", which stands for all the shades that people call so."""


def parse_wishes(texts: Sequence[str], taught: Mapping[str, RGB]) -> list[ColorWish]:
    """Read lists such as "teal", "#f80:20%", "#264653 #2a9d8f teal" or "sky blue 60%, sand"."""
    listed = (wish for text in texts for wish in _wishes_in(text.strip(), taught))
    wishes = list(islice(listed, MOST_WISHES + 1))
    if len(wishes) > MOST_WISHES:
        raise UsageError(f"A search takes up to {MOST_WISHES} colors.")
    return wishes


def _wishes_in(text: str, taught: Mapping[str, RGB]) -> Iterator[ColorWish]:
    own = {name.casefold() for name in taught}
    start = _next_color(text, 0)
    while True:
        name = _color_at(text, start, taught)
        share = _SHARE.match(text, start + len(name))
        yield ColorWish(
            parse_color(name, taught),
            _parse_share(share[1] or share[2] or "") if share else None,
            None if name.casefold() in own else family_named(name),
        )
        start = _next_color(text, share.end() if share else start + len(name))
        if start == len(text):
            return


def _next_color(text: str, start: int) -> int:
    between = _BETWEEN.match(text, start)
    return between.end() if between else start


def _color_at(text: str, start: int, taught: Mapping[str, RGB]) -> str:
    """The longest run of words from `start` that is one color; with none, the first word."""
    for name in sorted(taught, key=len, reverse=True):
        if match := re.compile(re.escape(name) + r"(?!\w)", re.IGNORECASE).match(text, start):
            return match[0]
    words = list(islice(_WORD.finditer(text, start), MOST_WORDS))
    for count in range(len(words), 1, -1):
        run = text[start : words[count - 1].end()]
        # CSS has "yellow green", but in "red yellow green" those are two colors.
        is_list = all(word[0].isalpha() and find_color(word[0]) for word in words[:count])
        is_alone = start == 0 and text[len(run) :].lstrip()[:1] in {"", ":"}
        if (is_alone or not is_list) and find_color(run):
            return run
    return text[start : words[0].end()] if words else text[start:]


def _parse_share(text: str) -> float:
    match = _PERCENT.fullmatch(text)
    if not match or not 0.01 <= float(match[1]) <= 100:
        raise UsageError(f"{text[:20]!r} is not a share. Give 0.01% to 100%, as in teal:60%.")
    return float(match[1]) / 100
