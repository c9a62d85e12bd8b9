"""Part of the index is zeroed, as by a failing disk. No answer may change silently."""

import sqlite3
from contextlib import closing

import pytest

from benchmarks.damage import trial
from imgsom import Library
from imgsom.errors import DamagedIndexError
from imgsom.store import repair
from tests.support import FIXTURE_COUNT


def zero(path, query, length=64):
    """Zero the first bytes of the value that a query gives, wherever they lie in the file."""
    with closing(sqlite3.connect(path)) as connection:
        (value,) = connection.execute(query).fetchone()
    data = path.read_bytes()
    assert value[:length] in data
    path.write_bytes(data.replace(value[:length], bytes(len(value[:length]))))


@pytest.mark.parametrize(
    ("query", "part"),
    [
        ("SELECT substr(data, 200) FROM blocks WHERE kind GLOB 'space ?'", "packed array"),
        ("SELECT data FROM spaces WHERE name = 'look'", "space 'look'"),
        ("SELECT weights FROM neurons", "the map"),
    ],
)
def test_damage_is_named_and_index_mends_it(library, photos, monkeypatch, decoded, query, part):
    monkeypatch.setattr(repair, "ALWAYS_CHECKED_BYTES", 0)
    library.whatis(photos / "cat-1.jpg", teach="cat")
    before = [(m.path, m.score) for m in library.similar(photos / "cat-1.jpg", 99)]
    library.close()
    zero(library.path, query)
    with pytest.raises(DamagedIndexError, match=f"{part}.*imgsom index"):
        library.similar(photos / "cat-1.jpg")
    assert library.index().unchanged == FIXTURE_COUNT
    found = library.similar(photos / "cat-1.jpg", 99)
    assert ([(m.path, m.score) for m in found], found.label, decoded) == (before, "cat", [])
    assert [path.suffix for path in library.path.parent.glob("imgsom.db.*")] == [".bak"]


def test_a_damaged_description_is_computed_again_and_no_other(library, decoded):
    library.close()
    zero(library.path, "SELECT substr(data, 700) FROM descriptions ORDER BY length(data) DESC")
    library.index()
    assert len(decoded) == 1


def test_names_are_salvaged_from_a_table_that_cannot_be_read(library, photos, imgsom):
    library.whatis(photos / "cat-1.jpg", teach="cat")
    library.close()
    with closing(sqlite3.connect(library.path)) as connection:
        query = "SELECT rootpage FROM sqlite_master WHERE name IN ('labels', 'contents')"
        pages = [page for (page,) in connection.execute(query)]
    with library.path.open("r+b") as file:
        for page in pages:
            file.seek((page - 1) * 32768)
            file.write(bytes(32768))
    assert "is damaged" in imgsom.error("search")
    assert "cannot be computed again, in: labels" in imgsom("index").stderr
    with Library(library.path) as mended:
        assert mended.whatis(photos / "cat-1.jpg").name == "cat"
        assert min(match.width for match in mended.search()) > 0


def test_no_page_of_the_index_can_be_zeroed_unnoticed(library, photos, tmp_path):
    library.whatis(photos / "cat-1.jpg", teach="cat")
    library.close()
    # A page is filled from its end, so that is where the rows of small tables are.
    for end in range(32768, library.path.stat().st_size, 3 * 32768):
        outcome = trial(library.path, tmp_path / "copy.db", photos / "cat-1.jpg", end - 4096, False)
        assert outcome in ("unharmed", "reported"), end
