"""MobileNetV3-large as an ONNX graph, assembled from timm's weights without PyTorch.

Howard et al., "Searching for MobileNetV3", 2019. The weights' shapes give every width and kernel
size; only the strides and the activations are stated here.
"""

from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np

from imgsom.models.graph import RUNTIME_DOMAIN, Graph, WeightsFile
from imgsom.models.spec import (
    IMAGE_MODEL,
    IMAGENET_MEAN,
    IMAGENET_STD,
    BuiltIn,
    ModelSpec,
    Original,
    register,
)

_WEIGHTS = Original(
    "model.safetensors",
    22_058_321,
    "f425af34cc1cead2b5d6211f789a1f30b94835dc32f9c0fcc5a916e4fd2dde85",
)

# For each stage: its blocks, the stride of its first block, and its activation.
_STAGES = (
    (1, 1, "Relu"),
    (2, 2, "Relu"),
    (3, 2, "Relu"),
    (4, 2, "HardSwish"),
    (2, 1, "HardSwish"),
    (3, 2, "HardSwish"),
)
_NORM_EPSILON = 1e-5
# The first 1×1 convolutions have fewer. In bytes, they lose more and gain no time.
_LEAST_WEIGHTS_IN_BYTES = 4000

# The classifier's guesses add what a picture is to how it looks. Softened, several of them count.
_GUESSES = 50
_TEMPERATURE = 2
_WEIGHT_OF_GUESSES = 0.3


def _convert(
    originals: Mapping[str, Path], folder: Path, report: Callable[[int, int], None]
) -> None:
    """Write the model: a normalized picture (1, 3, height, width) in, (1, 1280) numbers out."""
    graph = _Network(folder / IMAGE_MODEL, WeightsFile(originals[_WEIGHTS.name]))
    x = graph.conv("pixels", "conv_stem", "bn1", "HardSwish", stride=2)
    for stage, (blocks, stride, activation) in enumerate(_STAGES):
        for block in range(blocks):
            x = graph.block(x, f"blocks.{stage}.{block}", 1 if block else stride, activation)
        report(stage + 1, len(_STAGES))
    x = graph.conv(x, "blocks.6.0.conv", "blocks.6.0.bn1", "HardSwish")
    features = graph.add("HardSwish", graph.dense(graph.pooled(x), "conv_head"))
    # The signed square root keeps a few strong features from drowning the rest.
    root = graph.add("Sqrt", graph.add("Abs", features))
    evened = graph.add("LpNormalization", graph.add("Mul", graph.add("Sign", features), root))
    output = graph.add("Add", evened, graph.guessed_classes(features))
    graph.save({"pixels": [1, 3, "height", "width"]}, output)


class _Network(Graph):
    def __init__(self, path: Path, weights: WeightsFile) -> None:
        super().__init__(path)
        self.weights = weights

    def conv(
        self, x: str, name: str, norm: str, activation: str = "Identity", stride: int = 1
    ) -> str:
        """A convolution, with the batch normalization that follows it folded in."""
        gain, shift, mean, variance = (
            self.weights(f"{norm}.{part}")
            for part in ("weight", "bias", "running_mean", "running_var")
        )
        scale = gain / np.sqrt(variance + _NORM_EPSILON)
        kernel = self.weights(f"{name}.weight") * scale[:, None, None, None]
        bias = shift - mean * scale
        if kernel.shape[-1] == 1 and kernel.size >= _LEAST_WEIGHTS_IN_BYTES:
            places = self.add("Transpose", x, perm=[0, 2, 3, 1])
            places = self.add(activation, self._in_bytes(places, kernel, bias))
            return self.add("Transpose", places, perm=[0, 3, 1, 2])
        y = self.add(
            "Conv",
            *(x, self.constant(kernel), self.constant(bias)),
            strides=[stride] * 2,
            pads=[kernel.shape[-1] // 2] * 4,
            group=len(kernel) if name.endswith("conv_dw") else 1,
        )
        return self.add(activation, y)

    def pooled(self, x: str) -> str:
        return self.add("Flatten", self.add("GlobalAveragePool", x))

    def dense(self, x: str, name: str) -> str:
        return self._in_bytes(x, self.weights(f"{name}.weight"), self.weights(f"{name}.bias"))

    def _in_bytes(self, x: str, kernel: np.ndarray, bias: np.ndarray) -> str:
        """A linear layer over the last axis. The input gets its scale as it comes."""
        layer = *self.byte_matrix(kernel.reshape(len(bias), -1).T), "", self.constant(bias)
        return self.add("DynamicQuantizeMatMul", x, *layer, domain=RUNTIME_DOMAIN)

    def squeeze_and_excite(self, x: str, name: str) -> str:
        gate = self.add("Relu", self.dense(self.pooled(x), f"{name}.conv_reduce"))
        gate = self.add("HardSigmoid", self.dense(gate, f"{name}.conv_expand"), alpha=1 / 6)
        return self.add("Mul", x, self.reshape(gate, 1, -1, 1, 1))

    def block(self, x: str, name: str, stride: int, activation: str) -> str:
        """Widen, filter each channel, and narrow again. The very first block does not widen."""
        norms = (f"{name}.bn{number}" for number in (1, 2, 3))
        y = x
        widens = f"{name}.conv_pwl.weight" in self.weights.shapes
        if widens:
            y = self.conv(y, f"{name}.conv_pw", next(norms), activation)
        y = self.conv(y, f"{name}.conv_dw", next(norms), activation, stride)
        if f"{name}.se.conv_reduce.weight" in self.weights.shapes:
            y = self.squeeze_and_excite(y, f"{name}.se")
        narrow = f"{name}.conv_pwl" if widens else f"{name}.conv_pw"
        y = self.conv(y, narrow, next(norms))
        width_in = self.weights(f"{name}.conv_pw.weight").shape[1]
        keeps_shape = stride == 1 and len(self.weights(f"{narrow}.weight")) == width_in
        return self.add("Add", y, x) if keeps_shape else y

    def guessed_classes(self, features: str) -> str:
        """The likeliest classes' directions among the features, weighted by their probability."""
        logits = self.add("Div", self.dense(features, "classifier"), self.constant(_TEMPERATURE))
        best, guesses = self.add_several("TopK", 2, logits, self.integers([_GUESSES]))
        classes = self.weights("classifier.weight")
        directions = classes - classes.mean(axis=0)
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        guessed = self.add("Gather", self.constant(directions), guesses)
        mean = self.add("Flatten", self.add("MatMul", self.add("Softmax", best), guessed))
        return self.add("Mul", self.add("LpNormalization", mean), self.constant(_WEIGHT_OF_GUESSES))


MOBILENET = register(
    BuiltIn(
        ModelSpec(
            "mobilenet",
            _WEIGHTS.sha256,
            224,
            IMAGENET_MEAN,
            IMAGENET_STD,
            dimensions=1280,
            short_side=192,  # nearer to a photo's shape than a square, and a seventh less work
        ),
        repository="timm/mobilenetv3_large_100.ra_in1k",
        commit="96f46a1c52932f27492dff66c72378eb99b443a7",
        originals=(_WEIGHTS,),
        rate=200,
        convert=_convert,
        takes_any_size=True,
    )
)
