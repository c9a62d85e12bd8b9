"""Contents, known by the hash of their bytes, and the descriptions that they own."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

import numpy as np
from sqlalchemy import bindparam, delete, exists, func, insert, select, update

from imgsom.descriptors import Content, Described, Descriptor, Facts, Scheme, scheme_for
from imgsom.errors import DamagedIndexError
from imgsom.models import ModelSpec
from imgsom.store import schema
from imgsom.store.database import Store, among, checksum, listed
from imgsom.store.schema import contents, descriptions, descriptors

_HASHES = select(contents.c.id, contents.c.hash).where(among(contents.c.id))
_DESCRIBED_BY = select(descriptions.c.descriptor_id).filter_by(content_id=bindparam("id"))
_RECORDS = (
    select(*descriptions.c["content_id", "checksum", "data"])
    .where(among(descriptions.c.content_id))
    .filter_by(descriptor_id=bindparam("descriptor"))
    .order_by(descriptions.c.content_id)
)
_UPDATE = update(contents).where(contents.c.id == bindparam("content"))

# Most pictures of some libraries have no facts, and rewriting their index entries takes time.
_SET_FACTS = """UPDATE contents SET (taken_at, camera, has_metadata) = (?1, ?2, ?3)
WHERE id = ?4 AND (taken_at, camera, has_metadata) IS NOT (?1, ?2, ?3)"""


def model(store: Store) -> ModelSpec | None:
    fields = store.setting("model")
    return ModelSpec(**fields) if fields else None


def has_chosen_model(store: Store) -> bool:
    """Choosing none is a choice too."""
    return store.setting("model") is not None


def set_model(store: Store, spec: ModelSpec | None) -> None:
    store.set_setting("model", asdict(spec) if spec else False)


def scheme(store: Store) -> Scheme:
    """What this index computes, which follows from its model."""
    return store.cached("scheme", lambda: scheme_for(model(store)))


def ids_by_hash(store: Store, hashes: Iterable[str]) -> dict[str, int]:
    query = select(contents.c.hash, contents.c.id).where(among(contents.c.hash, hashes))
    return dict(store.tuples(query))


def hashes_by_id(store: Store, ids: Iterable[int]) -> dict[int, str]:
    return dict(store.tuples(_HASHES, among=listed(ids)))


def all_ids(store: Store, of: np.ndarray | None = None) -> np.ndarray:
    """In ascending order: all that there are, or those `of` some."""
    query = select(contents.c.id)
    return np.sort(store.integers(query if of is None else query.where(among(contents.c.id, of))))


def known_sizes(store: Store, sizes: Iterable[int]) -> set[int]:
    return set(
        store.integers(select(contents.c.size).where(among(contents.c.size, sizes))).tolist()
    )


def add(store: Store, new: Sequence[Content]) -> dict[str, int]:
    """Store contents, and return their ids by hash."""
    with store.writing():
        known = ids_by_hash(store, (content.hash for content in new))
        # An upsert would use up an id for each known one, and leave holes in the packed arrays.
        again = [c._asdict() | {"content": known[c.hash]} for c in new if c.hash in known]
        store.change(_UPDATE, again)
        rows = {content.hash: (*content, False) for content in new if content.hash not in known}
        store.upsert(contents, list(rows.values()), (*Content._fields, "has_metadata"))
        return known | ids_by_hash(store, rows)


def descriptor_id(store: Store, descriptor: Descriptor) -> int | None:
    """None until a picture has been described by this version of it."""
    return _descriptor_ids(store).get((descriptor.name, descriptor.version))


def describe(store: Store, described: Mapping[int, Described]) -> None:
    """Store descriptions by content id."""
    with store.writing():
        used = {d.name: d for values in described.values() for d in values}
        ids = {name: _register(store, descriptor) for name, descriptor in used.items()}
        rows, facts = [], []
        for id, values in described.items():
            for descriptor, data in values.items():
                if isinstance(data, Facts):
                    facts.append((data.taken_at, data.camera, data.has_metadata, id))
                    data = "\n".join(data.keywords).encode(errors="replace")
                rows.append((id, ids[descriptor.name], checksum(data, id), data))
        store.upsert(descriptions, rows)
        store.change_each(_SET_FACTS, facts)


def read(store: Store, descriptor: Descriptor, ids: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Those of some contents that have a description, in ascending order, and a record for each."""
    with store.reading():
        rows = store.tuples(
            _RECORDS, among=listed(ids), descriptor=descriptor_id(store, descriptor)
        )
        if any(checksum(data, id) != expected for id, expected, data in rows):
            raise damaged(store, descriptor)
    records = np.frombuffer(b"".join([data for _, _, data in rows]), descriptor.dtype)
    return np.array([id for id, _, _ in rows], np.int64), records


def damaged(store: Store, descriptor: Descriptor) -> DamagedIndexError:
    return store.damaged(f"a picture's {descriptor.name!r}")


def described_by(store: Store, descriptor: Descriptor, ids: np.ndarray | None = None) -> np.ndarray:
    """The contents that have this description: of all, or of `ids`. In ascending order."""
    c = descriptions.c
    query = select(c.content_id).where(c.descriptor_id == descriptor_id(store, descriptor))
    return np.sort(store.integers(query if ids is None else query.where(among(c.content_id, ids))))


def lacking(store: Store, id: int, wanted: Iterable[Descriptor]) -> list[Descriptor]:
    present = {found for (found,) in store.tuples(_DESCRIBED_BY, id=id)}
    return [descriptor for descriptor in wanted if descriptor_id(store, descriptor) not in present]


def are_all_described(store: Store) -> bool:
    """Whether no content lacks a description. Counting rows is far quicker than finding those."""

    def count() -> bool:
        wanted = {(d.name, d.version) for d in scheme(store).descriptors}
        known, described = (
            store.value(select(func.count()).select_from(t)) for t in (contents, descriptions)
        )
        return wanted == _descriptor_ids(store).keys() and described == known * len(wanted)

    return store.cached("all described", count)


def drop_stale_descriptions(store: Store) -> None:
    """Those of another model or version, which nothing reads any more."""

    def stale_ids() -> set[int]:
        wanted = {descriptor_id(store, descriptor) for descriptor in scheme(store).descriptors}
        return set(_descriptor_ids(store).values()) - wanted

    def drop_some(ids: np.ndarray) -> None:
        stale = among(descriptions.c.descriptor_id, stale_ids())
        store.change(delete(descriptions).where(among(descriptions.c.content_id, ids), stale))

    if stale_ids():
        store.write_in_turns(drop_some, all_ids(store))
        with store.writing():
            store.change(
                delete(schema.spaces).where(among(schema.spaces.c.descriptor_id, stale_ids()))
            )
            store.change(delete(descriptors).where(among(descriptors.c.id, stale_ids())))


def unused(store: Store, candidates: np.ndarray) -> np.ndarray:
    """Those of some contents that no file and no label refers to, but for their own keywords."""
    users, said = (schema.files, schema.examples), schema.picture_labels.c
    free = [~exists().where(table.c.content_id == contents.c.id) for table in users]
    free.append(~exists().where(said.content_id == contents.c.id, said.source != "keyword"))
    return store.integers(select(contents.c.id).where(among(contents.c.id, candidates), *free))


def remove(store: Store, ids: np.ndarray) -> None:
    store.change(
        delete(schema.picture_labels).where(among(schema.picture_labels.c.content_id, ids))
    )
    store.change(delete(contents).where(among(contents.c.id, ids)))


def _descriptor_ids(store: Store) -> dict[tuple[str, str], int]:
    def load() -> dict[tuple[str, str], int]:
        return {(name, version): id for id, name, version in store.tuples(select(descriptors))}

    return store.cached("descriptors", load)


def _register(store: Store, descriptor: Descriptor) -> int | None:
    if descriptor_id(store, descriptor) is None:
        store.change(insert(descriptors).values(name=descriptor.name, version=descriptor.version))
    return descriptor_id(store, descriptor)
