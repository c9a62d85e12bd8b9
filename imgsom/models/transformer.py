"""The layers of a pre-norm transformer in ONNX, for pictures and for text.

Weights are named as in Hugging Face's CLIP and SigLIP. Tokens are the rows of one matrix.
"""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from imgsom.models.graph import RUNTIME_DOMAIN, Graph, Weights

_NORM_EPSILON = 1e-6
# The byte that stands for zero. GELU hardly goes below zero, so it gets more steps above.
_ZERO, _GELU_ZERO = 128, 32


class Transformer(Graph):
    def __init__(self, path: Path, weights: Weights, heads: int, *, quantized: bool = True) -> None:
        super().__init__(path)
        self.weights, self.heads, self._quantized = weights, heads, quantized
        # How many of the first tokens each token now stands for: (tokens, 1), once some merged.
        self._sizes: str | None = None

    def patches(self, pixels: str, side: int) -> str:
        """A picture (1, 3, side, side) as tokens that know their place."""
        kernel, bias = self.affine("embeddings.patch_embedding")
        patch, width = len(kernel), len(bias)
        grid = self.reshape(pixels, 3, side // patch, patch, side // patch, patch)
        rows = self.reshape(self.add("Transpose", grid, perm=[1, 3, 0, 2, 4]), -1, 3 * patch**2)
        places = self.weights("embeddings.position_embedding.weight")
        return self.linear(rows, kernel.T.reshape(width, -1).T, bias + places)

    def layers(
        self, x: str, tokens: int, merges: Sequence[int], step: Callable[[], None] = lambda: None
    ) -> str:
        """A layer for each entry of `merges`, which is how many tokens that layer merges away."""
        for number, count in enumerate(merges):
            name = f"encoder.layers.{number}"
            y = self.norm(x, f"{name}.layer_norm1")
            y, keys, attention = self._attention(y, name, tokens)
            x = self.add("Add", x, y)
            if count:
                x = self._merge(x, keys, attention, tokens, count)
                tokens -= count
            y = self.norm(x, f"{name}.layer_norm2")
            y = self._heavy_linear(y, *self.affine(f"{name}.mlp.fc1"), tokens)
            y = self._heavy_linear(
                self.gelu(y), *self.affine(f"{name}.mlp.fc2"), tokens, _GELU_ZERO
            )
            x = self.add("Add", x, y)
            step()
        return x

    def affine(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """A layer's matrix, as (inputs, outputs), and its bias."""
        return self.weights(f"{name}.weight").T, self.weights(f"{name}.bias")

    def linear(self, x: str, matrix: np.ndarray, bias: np.ndarray) -> str:
        return self.add("Gemm", x, self.constant(matrix), self.constant(bias))

    def norm(self, x: str, name: str) -> str:
        gain, shift = map(self.constant, self.affine(name))
        return self.add("LayerNormalization", x, gain, shift, epsilon=_NORM_EPSILON)

    def gelu(self, x: str) -> str:
        return self.add("FastGelu", x, domain=RUNTIME_DOMAIN)

    def attention_weights(self, scores: str) -> str:
        """Softmax over the last axis, where a merged token counts for all that it stands for."""
        if self._sizes:
            scores = self.add("Add", scores, self.add("Log", self.reshape(self._sizes, -1)))
        return self.add("Softmax", scores)

    def _attention(self, x: str, layer: str, tokens: int) -> tuple[str, str, str]:
        """What the tokens take from each other, and each head's keys and attention weights."""
        name = f"{layer}.self_attn"
        parts = zip(*(self.affine(f"{name}.{part}_proj") for part in "qkv"), strict=True)
        matrix, bias = map(np.hstack, parts)
        head_width = len(matrix) // self.heads
        y = self.reshape(self._heavy_linear(x, matrix, bias, tokens), tokens, -1, head_width)
        queries, keys, values = self.add_several(
            "Split", 3, self.add("Transpose", y, perm=[1, 0, 2])
        )
        scores = self.add(
            "FusedMatMul", queries, keys, transB=1, alpha=head_width**-0.5, domain=RUNTIME_DOMAIN
        )
        attention = self.attention_weights(scores)
        y = self.add("MatMul", attention, values)
        y = self.reshape(self.add("Transpose", y, perm=[1, 0, 2]), tokens, -1)
        return self._heavy_linear(y, *self.affine(f"{name}.out_proj"), tokens), keys, attention

    def _heavy_linear(
        self, x: str, matrix: np.ndarray, bias: np.ndarray, tokens: int, zero: int = _ZERO
    ) -> str:
        """`linear` in bytes, with a scale for each token and each output.

        One scale for all tokens would ruin it, as a few of them hold huge values.
        """
        if not self._quantized:
            return self.linear(x, matrix, bias)
        above, below = (
            self.add("Mul", self.add(extreme, x, axes=[1]), self.constant(1 / steps))
            for extreme, steps in (("ReduceMax", 255 - zero), ("ReduceMin", -zero))
        )
        token_scales = self.add("Max", above, below, self.constant(np.finfo(np.float32).tiny))
        zeros = self.constant(np.full(tokens, zero), np.uint8)
        weights, output_scales = self.byte_matrix(matrix)
        y = self.add(
            "MatMulIntegerToFloat",
            self.add("QuantizeLinear", x, self.reshape(token_scales, -1), zeros, axis=0),
            *(weights, self.constant(1), output_scales, self.constant(zero, np.uint8)),
            domain=RUNTIME_DOMAIN,
        )
        return self.add("Add", self.add("Mul", y, token_scales), self.constant(bias))

    def _merge(self, x: str, keys: str, attention: str, tokens: int, count: int) -> str:
        """Bolya et al., "Token Merging", 2023: each even token picks the odd one whose keys are
        most like its own, and the `count` closest pairs become their weighted mean.

        Here a token that others attend to counts as farther from its partner, so it is kept longer.
        """

        def rows(matrix: str, numbers: str) -> str:
            return self.add("Gather", matrix, numbers)

        def summed(matrix: str) -> str:
            grown = self.add(
                "ScatterND", rows(matrix, odd), targets, rows(matrix, going), reduction="add"
            )
            return self.add("Concat", rows(matrix, staying), grown, axis=0)

        even, odd = (self.integers(range(first, tokens, 2)) for first in (0, 1))
        evens = (tokens + 1) // 2
        keys = self.add("LpNormalization", self.add("ReduceMean", keys, axes=[0], keepdims=0))
        likeness = self.add("Gemm", rows(keys, even), rows(keys, odd), transB=1)
        best = self.add("ReduceMax", likeness, axes=[1], keepdims=0)
        received = rows(self.add("ReduceMean", attention, axes=[0, 1], keepdims=0), even)
        cost = self.add("Mul", self.add("Sub", self.constant(1), best), self.add("Sqrt", received))
        _, order = self.add_several("TopK", 2, cost, self.integers([evens]), largest=0)
        closest, others = self.add_several("Split", 2, order, self.integers([count, evens - count]))
        going, staying = rows(even, closest), rows(even, others)
        targets = rows(self.add("ArgMax", likeness, axis=1), closest)

        sizes = self._sizes or self.constant(np.ones((tokens, 1)))
        self._sizes = summed(sizes)
        return self.add("Div", summed(self.add("Mul", x, sizes)), self._sizes)
