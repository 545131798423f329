import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from numpy.lib.stride_tricks import sliding_window_view

from oksa_fastpath.features.learned.light import DIMMEST, light_of, shrink
from oksa_fastpath.networks.layers import STEP_ROWS, Convolution, plane_shapes
from oksa_fastpath.networks.network import Network


def convolution(rng, size, stride, inputs, outputs, source, in_bytes=False, **more):
    if in_bytes:
        weights = rng.choice(np.int8([-64, 64, *range(-64, 64, 7)]), (size, size, inputs, outputs))
        scales = rng.uniform(0, [[0.02 / size], [1]], (2, outputs)).astype(np.float32)
        bias = rng.integers(-5000, 5000, outputs, np.int32)
        return Convolution(weights=weights, bias=bias, shift=0, stride=stride, source=source, scales=scales, **more)
    weights = rng.integers(-300, 300, (size, size, inputs, outputs), np.int16)
    bias = rng.integers(-50_000, 50_000, outputs, np.int32)
    return Convolution(weights=weights, bias=bias, shift=10, stride=stride, source=source, **more)


def random_network(rng, channels, in_bytes):
    first = 4 if in_bytes else int(rng.choice([2, 4]))
    layers = [convolution(rng, first, first, channels, 16, 0, in_bytes)]
    for _ in range(rng.integers(7)):
        planes = plane_shapes(layers)
        source, outputs = int(rng.integers(max(1, len(planes) - 2), len(planes))), int(rng.choice([16, 32, 48]))
        size, stride = [(1, 1), (3, 1), (3, 2)][rng.integers(3 if planes[source][0] < STEP_ROWS else 2)]
        own = stride * planes[source][0]
        fitting = [None, *(n for n, plane in enumerate(planes) if plane in {(own, outputs), (2 * own, outputs)})]
        more = {"residual_from": fitting[-1 if rng.random() < 0.8 else 0], "relu": rng.random() < 0.7}
        layers.append(convolution(rng, size, stride, planes[source][1], outputs, source, in_bytes, **more))
    return layers


def by_definition(layers, image):
    planes, shapes = [image.astype(np.int64)], plane_shapes(layers)
    for layer, (stride, _) in zip(layers, shapes[1:], strict=True):
        size = len(layer.weights)
        padded = np.pad(planes[layer.source], [(1, 1), (1, 1), (0, 0)] if size == 3 else 0)
        windows = sliding_window_view(padded, (size, size), (0, 1))[:: layer.stride, :: layer.stride]
        sums, residual = (np.einsum("yxcij,ijco->yxo", windows, layer.weights) + layer.bias).astype(np.int32), 0
        if layer.residual_from is not None:
            times = shapes[layer.residual_from][0] // stride
            residual = planes[layer.residual_from].repeat(times, 0).repeat(times, 1)[: len(sums), : sums.shape[1]]
        if layer.scales is None:
            plane = ((sums >> layer.shift) + residual).clip(0 if layer.relu else -32768, 32767)
        else:
            plane = (np.float32(sums) * layer.scales[0] + np.float32(residual) * layer.scales[1]).clip(0, 255)
        planes.append(plane.astype(np.int64))
    return planes[-1]


@given(st.integers(0, 2**32), st.sampled_from([1, 3]), st.integers(1, 30), st.integers(1, 9), st.booleans())
def test_any_network_run_in_steps_gives_exactly_what_its_definition_does(seed, channels, rows, columns, in_bytes):
    rng = np.random.default_rng(seed)
    layers = random_network(rng, channels, in_bytes)
    image = rng.integers(-1024, 4000, (8 * rows, 8 * columns, channels), np.int16)
    image = image.clip(0, 2040).astype(np.uint8) | 255 * (image > 2040).view(np.uint8) if in_bytes else image
    batch = Network(layers).run(np.array([~image, image]))
    assert np.array_equal(batch, [by_definition(layers, ~image), by_definition(layers, image)])


@pytest.mark.parametrize(
    "change",
    [
        {"source": 2},
        {"source": -1},
        {"source": 0},
        {"residual_from": 0},
        {"residual_from": 2},
        {"residual_from": -1},
        {"stride": 3},
        {"stride": 2, "residual_from": 1},
        {"shift": 31},
        {"bias": np.zeros(8, np.int32)},
        {"weights": np.zeros((3, 1, 16, 16), np.int16)},
        {"weights": np.zeros((3, 3, 16, 16), np.float32)},
        {"weights": np.zeros((3, 3, 16, 8), np.int16), "bias": np.zeros(8, np.int32)},
    ],
)
def test_a_network_that_would_lead_the_kernel_astray_is_refused(change):
    rng = np.random.default_rng(0)
    first, second = convolution(rng, 4, 4, 3, 16, 0), convolution(rng, 3, 1, 16, 16, 1)
    assert plane_shapes([first, second]) == [(1, 3), (4, 16), (4, 16)]
    with pytest.raises(ValueError):
        plane_shapes([first, Convolution(**structs.asdict(second) | change)])


@given(st.integers(1, 16), st.integers(1, 40), st.integers(1, 40), st.sampled_from([1, 3]))
def test_shrinking_takes_the_mean_of_each_square(scale, height, width, channels):
    pixels = np.random.default_rng(width).integers(0, 256, (height, width, channels), np.uint8)
    means = [
        [pixels[y : y + scale, x : x + scale].mean(axis=(0, 1)) for x in range(0, width, scale)]
        for y in range(0, height, scale)
    ]
    assert np.abs(shrink(pixels, scale) - np.array(means)).max() <= 0.501


def test_the_light_is_that_on_the_piece_and_never_zero():
    pixels = np.full((64, 200, 3), 12, np.uint8)
    pixels[:, 80:120] = 200, 150, 100
    assert light_of(pixels) == pytest.approx([200, 150, 100], rel=0.03)
    assert light_of(np.zeros((1, 1, 1), np.uint8)) == [DIMMEST]
