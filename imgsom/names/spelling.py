"""What makes a name, and when two are the same."""

import difflib
import unicodedata
from collections.abc import Iterable

from imgsom.errors import LabelError, UsageError
from imgsom.store import labels
from imgsom.store.database import Store
from imgsom.text import folded

LONGEST_NAME = 200


def clean(name: str) -> str:
    name = unicodedata.normalize("NFC", " ".join(name.split()))
    if not name:
        raise UsageError("A name cannot be empty.")
    if len(name) > LONGEST_NAME:
        raise UsageError(f"A name has at most {LONGEST_NAME} characters, not {len(name)}.")
    if any(character == "\0" or unicodedata.category(character) == "Cs" for character in name):
        raise UsageError("That name is not valid text. Type it again, in a UTF-8 terminal.")
    return name


def key(name: str) -> str:
    return folded(clean(name))


def label_ids(store: Store, names: Iterable[str]) -> dict[str, int]:
    """The id of each name. Those that are new are added."""
    keys = {name: key(name) for name in dict.fromkeys(names)}
    ids = labels.add(store, {keys[name]: clean(name) for name in reversed(keys)})
    return {name: ids[keys[name]] for name in keys}


def label_id(store: Store, name: str) -> int:
    return label_ids(store, [name])[name]


def find(store: Store, name: str) -> int | None:
    return labels.ids_by_key(store, [key(name)]).get(key(name))


def known_id(store: Store, name: str) -> int:
    if id := find(store, name):
        return id
    close = difflib.get_close_matches(name, labels.names(store).values(), n=3)
    guess = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
    raise LabelError(f"There is no label {name!r}.{guess} To see them all: imgsom label --list")


def respell(store: Store, id: int, name: str) -> None:
    labels.respell(store, id, clean(name), key(name))
