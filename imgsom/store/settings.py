"""Single values that describe the index as a whole: its model, and how its map was trained."""

from typing import Any

from sqlalchemy import select

from imgsom.store.database import Store
from imgsom.store.schema import settings


def read(store: Store, key: str) -> Any:
    """The value, or None if it was never set."""
    return store.cached("settings", lambda: store.pairs(select(settings))).get(key)


def write(store: Store, key: str, value: Any) -> None:
    store.upsert(settings, [{"key": key, "value": value}])
