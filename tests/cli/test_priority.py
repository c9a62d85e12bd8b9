import os

import pytest


@pytest.mark.parametrize(("before", "after"), [(0, 10), (19, 19)])
def test_the_index_command_alone_gives_way(
    imgsom, empty_library, photos, monkeypatch, before, after
):
    steps = [before]
    monkeypatch.setattr(os, "nice", lambda step: steps.append(step) or sum(steps), raising=False)
    empty_library.index(photos)
    assert sum(steps) == before
    assert imgsom("index").status == 0
    assert sum(steps) == after
