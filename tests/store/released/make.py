"""Writes the indexes in this folder, and what they answered. Run it with release 0.1.0 imported:

    cd CHECKOUT_OF_192085c && PYTHONPATH=. python THIS_FILE

It works in /library, which must not exist, so that no path of a real machine is in them.
"""

import json
import lzma
import runpy
import shutil
from pathlib import Path

from imgsom import Library

HERE, HOME = Path(__file__).resolve().parent, Path("/library")
FIXTURES = HERE.parents[2] / "fixtures"


# The release's own tests have the tiny encoder.
save_encoder = runpy.run_path("tests/indexing/test_model.py")["save_encoder"]


def make(name, with_model):
    photos = HOME / "photos"
    shutil.copytree(FIXTURES, photos, ignore=shutil.ignore_patterns("*.md", "*.csv", "coins-2*"))
    (photos / "inner").mkdir()
    shutil.copy(photos / "cat-1.jpg", photos / "inner" / "Café.JPG")
    shutil.copy(photos / "brick-1.jpg", photos / "inner" / "brick copy.jpg")
    (photos / "bad.jpg").write_text("no picture")
    with Library(HOME / "imgsom.db") as library:
        library.index(photos, exclude=["drafts"])
        library.index(photos / "inner", model=with_model and save_encoder(HOME / "encoder.onnx", 0))
        library.train(size=(3, 4), seed=2)
        library.label(library.similar(photos / "rocket-1.jpg").neuron, "rocket")
        library.whatis(photos / "cat-2.jpg", teach="cat")
        library.whatis(photos / "cat-3.jpg", teach="Chelsea")
        library.whatis(FIXTURES.joinpath("coins-2.jpg").read_bytes(), teach="coins")
        library.whatis((0, 0, 128), teach="navy")
        library.not_copies(photos / "cat-1.jpg", photos / "inner" / "Café.JPG")
        groups = [group for group in library.duplicates() if group.keep.path.stem == "brick-1"]
        assert len(library.move_copies(library.plan_move(groups, HOME / "aside")).moved) == 1
        measures = ["look", "color", "layout", "generation5", *["subject", "blend"] * with_model]
        answers = {
            "neurons": {match.path.name: match.neuron for match in library.search()},
            "scores": {
                by: {
                    m.path.name: m.score
                    for m in library.similar(photos / "coffee-1.jpg", 99, by=by)
                }
                for by in measures
            },
            "names": library.names(),
            "neuron names": [cell.label for cell in library.map()],
        }
    (HERE / f"{name}.db.xz").write_bytes(lzma.compress((HOME / "imgsom.db").read_bytes()))
    (HERE / f"{name}.json").write_text(json.dumps(answers) + "\n")
    shutil.rmtree(HOME)


if __name__ == "__main__":
    make("plain", with_model=False)
    make("model", with_model=True)
