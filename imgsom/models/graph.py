"""Reading a network's weights, and writing its ONNX file layer by layer.

onnx and safetensors are imported where they are used: only a conversion needs them.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

# The operators that ONNX Runtime adds to the standard ones.
RUNTIME_DOMAIN = "com.microsoft"

_OPSETS, _IR_VERSION = {"": 17, RUNTIME_DOMAIN: 1}, 8
_LARGEST_INLINE = 1 << 16
_ALIGNMENT = 4096
# AVX2 adds two byte products in 16 bits. 2 × 255 × 64 still fits, so every processor agrees.
_LARGEST_WEIGHT = 64

Weights = Callable[[str], np.ndarray]


class WeightsFile:
    """A safetensors file. It is mapped anew for each read, so that what was read leaves memory."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with self._open() as file:
            self.shapes = {name: file.get_slice(name).get_shape() for name in file.offset_keys()}

    def __call__(self, name: str, rows: slice = slice(None)) -> np.ndarray:
        with self._open() as file:
            return file.get_slice(name)[rows]

    def _open(self) -> Any:
        from safetensors import safe_open

        return safe_open(self._path, "numpy")


class Graph:
    """Each method adds a layer or a constant, and returns the name of its output.

    Large constants go straight to a second file, `path` with ".data" added. So they are never in
    memory together, and ONNX Runtime maps them without parsing.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._data = path, path.with_name(f"{path.name}.data")
        self._data.write_bytes(b"")
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

    def add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        (output,) = self.add_several(operator, 1, *inputs, **attributes)
        return output

    def add_several(self, operator: str, count: int, *inputs: str, **attributes: Any) -> list[str]:
        """A layer with `count` outputs."""
        from onnx import helper

        outputs = [f"{operator}{len(self._nodes)}.{number}" for number in range(count)]
        self._nodes.append(helper.make_node(operator, inputs, outputs, **attributes))
        return outputs

    def constant(self, values: ArrayLike, dtype: DTypeLike = np.float32) -> str:
        from onnx import TensorProto, helper, numpy_helper

        name, array = f"constant{len(self._constants)}", np.asarray(values, dtype)
        if array.nbytes <= _LARGEST_INLINE:
            tensor = numpy_helper.from_array(array, name)
        else:
            kind = helper.np_dtype_to_tensor_dtype(array.dtype)
            tensor = TensorProto(name=name, data_type=kind, dims=array.shape)
            tensor.data_location = TensorProto.EXTERNAL
            with self._data.open("ab") as file:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                place = {"location": self._data.name, "offset": file.tell(), "length": array.nbytes}
                file.write(array.tobytes())
            for key, value in place.items():
                tensor.external_data.add(key=key, value=str(value))
        self._constants.append(tensor)
        return name

    def byte_matrix(self, matrix: np.ndarray) -> tuple[str, str]:
        """A matrix (inputs, outputs) as int8, and a scale for each output."""
        scales = np.maximum(np.abs(matrix).max(axis=0) / _LARGEST_WEIGHT, np.finfo(np.float32).tiny)
        return self.constant(np.rint(matrix / scales), np.int8), self.constant(scales)

    def integers(self, values: ArrayLike) -> str:
        return self.constant(values, np.int64)

    def reshape(self, x: str, *shape: int) -> str:
        return self.add("Reshape", x, self.integers(shape))

    def save(self, inputs: Mapping[str, Sequence[int | str]], output: str) -> None:
        """`inputs` gives each input's shape. They are float32, as is the output, of one row."""
        from onnx import TensorProto, helper

        value, real = helper.make_tensor_value_info, TensorProto.FLOAT
        ends = [value(name, real, inputs[name]) for name in inputs], [value(output, real, [1, "n"])]
        model = helper.make_model(
            helper.make_graph(self._nodes, self._path.stem, *ends, self._constants),
            opset_imports=[helper.make_opsetid(*opset) for opset in _OPSETS.items()],
            ir_version=_IR_VERSION,
        )
        self._path.write_bytes(model.SerializeToString())
