"""Exact rewrites that ONNX Runtime does not make, for encoders such as EfficientNet.

They work on a graph that it has already put in its blocked layout, where a convolution's weights
are ordered by block of output channels, then by input channel, then within the block. The result
suits only processors with the same block size. A graph without these patterns is left as it is.
"""

import math
from collections.abc import Sequence
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import NodeProto, helper, numpy_helper

_BLOCKED = "com.microsoft.nchwc"
_SLICE = 16  # channels: a whole number of blocks on every processor
_NARROW = 32  # channels; only an encoder's first, largest maps have so few


def tune(model: onnx.ModelProto) -> None:
    """In place."""
    graph = _Graph(model.graph)
    blocked = [node for node in graph.nodes() if graph.chain(node, "Conv")]
    block = math.gcd(*(len(graph.constant(node.input[1])) for node in blocked))
    for node in graph.nodes():
        _pool_in_blocks(graph, node)
        _gate_the_weights(graph, node, block)
        _expand_in_slices(graph, node)
    graph.keep_what_is_needed()


def _pool_in_blocks(graph: "_Graph", node: NodeProto) -> None:
    """Change the layout of a map's means, not that of the whole map."""
    chain = graph.chain(node, "ReduceMean", "ReorderOutput")
    if chain and _attribute(node, "keepdims") and graph.constant(node.input[1]).tolist() == [2, 3]:
        pool = NodeProto(op_type="GlobalAveragePool", domain=_BLOCKED)
        graph.replace(node, chain[1], graph.add(pool, chain[1].input[0]))


def _gate_the_weights(graph: "_Graph", node: NodeProto, block: int) -> None:
    """Squeeze-and-excite scales each channel of a map before a convolution. Scaling the weights
    instead spares the map a multiplication and two changes of layout."""
    chain = graph.chain(node, "Conv", "ReorderInput", "Mul", "ReorderOutput")
    if not chain:
        return
    gates, unblocked, weights = chain[2].input[1], chain[3], graph.constant(node.input[1])
    channels = _attribute(unblocked, "channels")
    if weights.shape[1:] != (channels, 1, 1):
        return
    gates = graph.add("Expand", gates, np.array([1, channels, 1, block]))
    gates = graph.add("Reshape", gates, np.array([1, -1]))
    scaled = graph.add("Mul", weights.reshape(-1, channels * block), gates)
    node.input[:2] = unblocked.input[0], graph.add("Reshape", scaled, np.array(weights.shape))


def _expand_in_slices(graph: "_Graph", node: NodeProto) -> None:
    """An early block widens a large map only to halve its sides. A few channels at a time, the
    wide map never leaves the processor's cache."""
    chain = graph.chain(node, "QuickGelu", "Conv", "QuickGelu", "Conv")
    if not chain:
        return
    halve, widen = chain[1], chain[3]
    channels, narrow = graph.constant(widen.input[1]).shape[:2]
    depthwise = _attribute(halve, "group") == channels and _attribute(widen, "group") == 1
    plain = len(halve.input) == len(widen.input) == 3 and _attribute(halve, "strides") == [2, 2]
    if not (depthwise and plain) or narrow > _NARROW or channels % _SLICE:
        return
    slices = []
    for start in range(0, channels, _SLICE):
        flow = widen.input[0]
        for step in reversed(chain):
            own = [graph.constant(name)[start : start + _SLICE] for name in step.input[1:]]
            flow = graph.add(step, flow, *own)
            if step is halve:
                next(a for a in graph.maker(flow).attribute if a.name == "group").i = _SLICE
        slices.append(flow)
    graph.replace(node, helper.make_node("Concat", [], [], axis=1), *slices)


def _attribute(node: NodeProto, name: str) -> Any:
    return next((helper.get_attribute_value(a) for a in node.attribute if a.name == name), None)


class _Graph:
    def __init__(self, graph: onnx.GraphProto) -> None:
        self._graph = graph
        self._makers: dict[str, NodeProto] = {
            name: node for node in graph.node for name in node.output
        }
        self._constants = {tensor.name: tensor for tensor in graph.initializer}
        self._names = (f"tuned{number}" for number in count())

    def nodes(self) -> list[NodeProto]:
        return list(self._graph.node)

    def maker(self, value: str) -> NodeProto:
        """An empty node for an input or a constant."""
        return self._makers.get(value, NodeProto())

    def constant(self, name: str) -> NDArray[Any]:
        return numpy_helper.to_array(self._constants[name])

    def chain(self, node: NodeProto, *kinds: str) -> list[NodeProto]:
        """`node` and the makers of each one's first input, if they are of those kinds."""
        found = []
        for kind in kinds:
            if node.op_type != kind or (kind == "Conv" and node.domain != _BLOCKED):
                return []
            found.append(node)
            node = self.maker(node.input[0])
        return found

    def add(self, like: str | NodeProto, *inputs: str | NDArray[Any]) -> str:
        """Add a node of that kind, or a copy of that node. Returns the name of its output."""
        node = self._graph.node.add()
        node.CopyFrom(NodeProto(op_type=like) if isinstance(like, str) else like)
        node.name = next(self._names)
        node.output[:] = [node.name]
        node.input[:] = [v if isinstance(v, str) else self._add_constant(v) for v in inputs]
        self._makers[node.name] = node
        return str(node.name)

    def replace(self, node: NodeProto, like: NodeProto, *inputs: str) -> None:
        """Have a copy of `like` make what `node` made."""
        name, outputs = node.name, list(node.output)
        node.CopyFrom(like)
        node.name, node.input[:], node.output[:] = name, inputs, outputs

    def keep_what_is_needed(self) -> None:
        needed, waiting = set(), [output.name for output in self._graph.output]
        while waiting:
            if (name := waiting.pop()) not in needed:
                needed.add(name)
                waiting += self.maker(name).input
        _drop(self._graph.node, [needed.isdisjoint(node.output) for node in self._graph.node])
        _drop(self._graph.initializer, [t.name not in needed for t in self._graph.initializer])

    def _add_constant(self, values: NDArray[Any]) -> str:
        self._graph.initializer.append(numpy_helper.from_array(values, name := next(self._names)))
        return name


def _drop(items: Any, unwanted: Sequence[bool]) -> None:
    for index in reversed(np.flatnonzero(unwanted).tolist()):
        del items[index]
