"""The models by themselves, without an index.

    python -m benchmarks.models speed
    python -m benchmarks.models recall CAPTIONS OTHERS...
    python -m benchmarks.models peer FOLDER...

`speed` times each network on one core, beside the peer: a float32 network of the size of rclip's
(ViT-B/32 at 256 px), with random weights. `recall` asks how often a caption finds its photo among
all the JPEGs, with our SigLIP and in float32; CAPTIONS holds a captions.csv (path,caption).
`peer` is a program to time indexing against: it decodes JPEGs and runs the peer on every core.
"""

import argparse
import csv
import os
import re
import tempfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.measuring import print_table, seconds_of
from imgsom import models
from imgsom.images.decode import decode
from imgsom.models import originals, siglip
from imgsom.models.encoder import Encoder
from imgsom.models.graph import WeightsFile
from imgsom.models.model_cache import model_folder
from imgsom.models.runtime import start_session
from imgsom.models.transformer import Transformer

PEER_SIDE, PEER_PATCH, PEER_WIDTH = 256, 32, 768
PEER_TOKENS = (PEER_SIDE // PEER_PATCH) ** 2 + 1


def random_weight(name: str) -> np.ndarray:
    width = PEER_WIDTH
    shapes = {
        "patch_embedding": (width, 3, PEER_PATCH, PEER_PATCH),
        "position_embedding": (PEER_TOKENS - 1, width),
        "fc1": (4 * width, width),
        "fc2": (width, 4 * width),
        "_proj": (width, width),
        "head": (512, width),
        "norm": (width,),
    }
    shape = shapes[re.search("|".join(shapes), name)[0]]
    random = np.random.default_rng(list(name.encode()))
    return random.standard_normal(shape[:1] if name.endswith("bias") else shape, np.float32) / 50


def peer_model() -> Path:
    """Built once and kept, so that building it is no part of a timing."""
    path = Path(tempfile.gettempdir(), "imgsom-peer", "peer.onnx")
    if not path.exists():
        path.parent.mkdir(exist_ok=True)
        tower = Transformer(path, random_weight, heads=12, quantized=False)
        summary = tower.constant(random_weight("norm.weight")[None])
        x = tower.add("Concat", summary, tower.patches("pixels", PEER_SIDE), axis=0)
        x = tower.layers(tower.norm(x, "first_norm"), PEER_TOKENS, [0] * 12)
        x = tower.norm(tower.add("Gather", x, tower.integers([0])), "last_norm")
        tower.save({"pixels": [1, 3, PEER_SIDE, PEER_SIDE]}, tower.linear(x, *tower.affine("head")))
    return path


def peer_encoder() -> Callable[[Image.Image], np.ndarray]:
    session = start_session(peer_model())

    def encode(image: Image.Image) -> np.ndarray:
        image.draft("RGB", (PEER_SIDE, PEER_SIDE))
        pixels = np.asarray(image.convert("RGB").resize((PEER_SIDE, PEER_SIDE)), np.float32)
        return session.run(None, {"pixels": pixels.transpose(2, 0, 1)[None] / 127.5 - 1})[0]

    return encode


def on_every_core(work: Callable, items: Iterable) -> np.ndarray:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return np.array(list(pool.map(work, items)))


def jpegs(folders: list[Path]) -> list[Path]:
    return [path.resolve() for folder in folders for path in sorted(folder.rglob("*.jpg"))]


def captions(folder: Path) -> list[tuple[str, Path]]:
    with (folder / "captions.csv").open(encoding="utf-8", newline="") as file:
        return [(row["caption"], (folder / row["path"]).resolve()) for row in csv.DictReader(file)]


def peer(folders: list[Path]) -> None:
    encode = peer_encoder()
    on_every_core(lambda path: encode(Image.open(path)), jpegs(folders))


def speed(_: list[Path]) -> None:
    picture = decode(Path(__file__).parents[1] / "fixtures" / "cat-1.jpg")
    calls = {"The peer": partial(peer_encoder(), picture.image)}
    for name in models.BUILT_IN:
        calls[name] = partial(models.load_encoder(models.resolve_model(name)).encode, picture)
    calls["siglip, a text"] = partial(models.embed_texts, models.SIGLIP, ["a dog on the beach"])
    seconds = {name: seconds_of(call, 31) for name, call in calls.items()}
    rows = [[name, 1000 * time, seconds["The peer"] / time] for name, time in seconds.items()]
    print_table("One core", ["Network", "ms", "Times the peer's rate"], rows)


def float_vectors(paths: list[Path], texts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """What SigLIP gives in float32, with no token merged."""
    spec = models.SIGLIP
    files = originals.from_hub(models.BUILT_IN[spec.name], lambda *_: None)
    weights = WeightsFile(files[siglip.WEIGHTS.name])
    with tempfile.TemporaryDirectory() as scratch:
        images, words = Path(scratch, "image.onnx"), Path(scratch, "text.onnx")
        siglip.build_image_tower(images, weights, [0] * siglip.LAYERS, quantized=False)
        siglip.build_text_tower(words, weights, quantized=False)
        encoder = Encoder(spec.name, str(images), spec.size, spec.mean, spec.std)
        session = start_session(words)
    table = weights("text_model.embeddings.token_embedding.weight")
    tokens = siglip.TextEncoder(model_folder(models.BUILT_IN[spec.name])).tokens
    return picture_vectors(encoder, paths), on_every_core(
        lambda text: session.run(None, {"tokens": table[tokens(text)]})[0][0], texts
    )


def picture_vectors(encoder: Encoder, paths: list[Path]) -> np.ndarray:
    return on_every_core(lambda path: encoder.encode(decode(path, encoder.size)), paths)


def recall(folders: list[Path]) -> None:
    paths, described = jpegs(folders), captions(folders[0])
    texts = [text for text, _ in described]
    photos = [paths.index(path) for _, path in described]
    spec = models.resolve_model("siglip")
    ours = picture_vectors(models.load_encoder(spec), paths), models.embed_texts(spec, texts)
    exact = float_vectors(paths, texts)
    rows = []
    for name, vectors in {"float32": exact, "imgsom": ours}.items():
        scores = vectors[1] @ vectors[0].T
        ahead = (scores > scores[range(len(texts)), photos][:, None]).sum(axis=1)
        cosines = (float(np.vecdot(*pair).mean()) for pair in zip(vectors, exact, strict=True))
        rows.append([name, np.mean(ahead == 0), np.mean(ahead < 5), *cosines])
    header = ["SigLIP", "First", "In the first five", "Cosine to float32: pictures", "Texts"]
    print_table(f"{len(texts)} captions among {len(paths)} photos", header, rows)


def main() -> None:
    programs = {program.__name__: program for program in (speed, recall, peer)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", choices=programs)
    parser.add_argument("folders", nargs="*", type=Path)
    arguments = parser.parse_args()
    programs[arguments.program](arguments.folders)


if __name__ == "__main__":
    main()
