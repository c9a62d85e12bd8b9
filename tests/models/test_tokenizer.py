import json
from random import Random

import pytest

from imgsom.models.tokenizer import Tokenizer, compact_tokenizer

MERGES = [("b", "c"), ("a", "b"), ("a", "a"), ("▁", "a"), ("ab", "ab"), ("a", "bc"), ("aa", "a")]
VOCABULARY = ["<unk>", "<0xC3>", "<0xA9>", *"▁abc", *map("".join, MERGES)]


@pytest.fixture
def pieces(tmp_path):
    ids = {token: number for number, token in enumerate(VOCABULARY)}
    model = {"vocab": ids, "merges": MERGES, "unk_token": "<unk>"}
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": model}))
    compact_tokenizer(tmp_path / "tokenizer.json", tmp_path / "tokenizer.npz")
    tokenizer = Tokenizer(tmp_path / "tokenizer.npz")
    return lambda text: [VOCABULARY[number] for number in tokenizer.encode(text)]


def test_it_agrees_with_applying_the_rules_one_after_another(pieces):
    random = Random(0)
    for _ in range(200):
        text = "".join(random.choices("aaabbc ", k=random.randrange(14)))
        spaced = "".join(f"[{letter}]" for letter in text.replace(" ", "▁"))
        for left, right in MERGES:
            spaced = spaced.replace(f"[{left}][{right}]", f"[{left}{right}]")
        assert "".join(f"[{piece}]" for piece in pieces(text)) == spaced


def test_a_letter_without_a_token_is_spelled_in_bytes(pieces):
    assert pieces("abéa\udcff") == ["ab", "<0xC3>", "<0xA9>", "a", "<unk>"]
