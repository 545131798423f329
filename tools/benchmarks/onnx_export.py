"""A recipe's detector network as an ONNX file, so that other engines can be timed on the same layers."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from oksa_fastpath.features.learned_settings import LearnedSettings
from oksa_fastpath.networks.layers import plane_shapes


def export_detector(settings: LearnedSettings, rows: int, columns: int, with_head: bool, path: Path) -> None:
    """Write the network for an input of this size, a multiple of its longest stride. Only its time means anything.

    It ends in the gate, and `with_head` also in the block head, which an engine has to run on every block.
    """
    graph, shapes, head = _Graph(), plane_shapes(settings.detector), settings.block_head
    planes = ["input"]
    for number, layer in enumerate(settings.detector, 1):
        plane = graph.convolution(planes[layer.source], layer.weights, layer.stride)
        if layer.residual_from is not None:
            residual = planes[layer.residual_from]
            if shapes[layer.residual_from][0] != shapes[number][0]:
                residual = graph.node("Resize", residual, "", graph.constant(np.array([1, 1, 2, 2])))
            plane = graph.node("Add", plane, residual)
        planes.append(graph.node("Relu", plane) if layer.relu else plane)
    outputs = [graph.convolution(planes[-1], head.gate.weights[None, None]) if head else planes[-1]]
    if head and with_head:
        hidden, last = (layer.weights for layer in head.layers)
        plane = graph.node("Relu", graph.convolution(planes[-1], hidden.reshape(3, 3, -1, hidden.shape[1])))
        outputs.append(graph.convolution(plane, last[None, None]))
    described = helper.make_graph(
        graph.nodes,
        "detector",
        [helper.make_tensor_value_info("input", TensorProto.FLOAT, (1, settings.channels, rows, columns))],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 4) for name in outputs],
        graph.constants,
    )
    onnx.save(helper.make_model(described, opset_imports=[helper.make_opsetid("", 17)], ir_version=8), path)


class _Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def node(self, operation: str, *inputs: str, **attributes: list[int]) -> str:
        name = f"plane{len(self.nodes)}"
        self.nodes.append(helper.make_node(operation, inputs, [name], None, None, None, None, **attributes))
        return name

    def constant(self, values: np.ndarray) -> str:
        self.constants.append(numpy_helper.from_array(values.astype(np.float32), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def convolution(self, source: str, weights: np.ndarray, stride: int = 1) -> str:
        """`weights` is [rows, columns, channels in, channels out]."""
        kernel = self.constant(weights.transpose(3, 2, 0, 1) / np.linalg.norm(weights.astype(float)))
        bias, pad = self.constant(np.full(weights.shape[3], 0.1)), (len(weights) - stride + 1) // 2
        return self.node("Conv", source, kernel, bias, strides=[stride] * 2, pads=[pad] * 4)
