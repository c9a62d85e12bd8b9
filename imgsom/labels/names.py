"""What makes a name, and when two are the same."""

import difflib
import unicodedata

from imgsom.errors import LabelError, UsageError
from imgsom.store import labels
from imgsom.store.database import Store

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
    return unicodedata.normalize("NFC", clean(name).casefold())


def label_id(store: Store, name: str) -> int:
    """The id of a name, which is added if it is new."""
    return labels.add(store, clean(name), key(name))


def known_id(store: Store, name: str) -> int:
    if id := labels.find(store, key(name)):
        return id
    close = difflib.get_close_matches(name, labels.names(store).values(), n=3)
    guess = f" Did you mean {' or '.join(map(repr, close))}?" if close else ""
    raise LabelError(f"There is no label {name!r}.{guess} To see them all: imgsom label --list")


def rename(store: Store, old: str, new: str) -> None:
    """Renaming to a name that exists joins the two."""
    id, taken = known_id(store, old), labels.find(store, key(new))
    if taken in (None, id):
        labels.respell(store, id, clean(new), key(new))
    elif taken:
        labels.merge(store, id, taken)
