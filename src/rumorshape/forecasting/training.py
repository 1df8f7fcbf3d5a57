"""Fit a network to examples, by stochastic gradient descent with Adam."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from rumorshape.forecasting import features
from rumorshape.forecasting.examples import Examples
from rumorshape.forecasting.features import Singles
from rumorshape.forecasting.network import ESTIMATES, HIGH, LOW, MEAN, MEDIAN, OUTPUTS, WINDOW_HOURS, Network
from rumorshape.kernels import kernel

HIDDEN = (64, 48)
BATCH = 256


def untrained(examples: Examples, random: np.random.Generator) -> Network:
    sizes = (features.COUNT, *HIDDEN, OUTPUTS)
    first, second, last = (
        random.normal(0, inputs**-0.5, (inputs + 1, outputs)).astype(np.float32)
        for inputs, outputs in pairwise(sizes)
    )
    last[:] = 0
    last[-1] = np.repeat(0.3 * np.log1p(WINDOW_HOURS), len(ESTIMATES))
    spread = np.maximum(examples.features.std(axis=0, dtype=np.float64), 0.3).astype(np.float32)
    return Network(
        examples.features.mean(axis=0, dtype=np.float64).astype(np.float32), spread, (first, second, last)
    )


def fit(
    start: Network, examples: Examples, steps: int, rate: float, decay: float, random: np.random.Generator
) -> Network:
    """Continue from `start`. `decay` pulls the weights back toward it."""
    from threadpoolctl import threadpool_limits

    inputs = (examples.features - start.center) / start.spread
    first, second, last = layers = [layer.copy() for layer in start.layers]
    moments = [np.zeros((2, *layer.shape), np.float32) for layer in layers]
    with threadpool_limits(1, "blas"):  # more threads are slower on matrices this small
        for step in range(1, steps + 1):
            batch = random.integers(len(inputs), size=BATCH)
            values = [inputs[batch]]
            for layer in (first, second):
                values.append(np.maximum(values[-1] @ layer[:-1] + layer[-1], 0))
            outputs = values[-1] @ last[:-1] + last[-1]
            jitter = random.random(BATCH, np.float32)
            slopes = _slopes(outputs, examples.to_come[batch], jitter)
            pace = rate * min(step / 50, 1) * (1 - step / (steps + 1))
            for depth in (2, 1, 0):
                gradient = np.vstack([values[depth].T @ slopes, slopes.sum(axis=0)])
                if depth:
                    slopes = (slopes @ layers[depth][:-1].T) * (values[depth] > 0)
                _adam(layers[depth], start.layers[depth], gradient, moments[depth], step, pace, decay)
    return replace(start, layers=(first, second, last))


@kernel
def _slopes(outputs: Singles, to_come: Singles, jitter: Singles) -> Singles:
    """The slope of the loss in each output."""
    slopes = np.zeros_like(outputs)
    for row in range(len(outputs)):
        for window in range(to_come.shape[1]):
            posts, at = to_come[row, window], 4 * window
            if np.isnan(posts):
                continue
            smooth = np.log(posts + 0.5 + jitter[row])
            mean = np.exp(min(outputs[row, at + MEAN], 20))
            slopes[row, at + MEAN] = 0.3 * max((mean - posts) / (mean + 1), -30)
            slopes[row, at + MEDIAN] = outputs[row, at + MEDIAN] - np.log1p(posts)
            slopes[row, at + LOW] = (smooth < outputs[row, at + LOW]) - 0.1
            reaches_low = np.log(posts + 1.5) > outputs[row, at + LOW]
            slopes[row, at + HIGH] = (reaches_low and smooth < outputs[row, at + HIGH]) - 0.8
    return slopes


@kernel
def _adam(
    layer: Singles, start: Singles, gradient: Singles, moments: Singles, step: int, pace: float, decay: float
) -> None:
    """Kingma and Ba (2015), with the decay kept apart from the gradient."""
    unbias_mean, unbias_square = 1 / (1 - 0.9**step), 1 / (1 - 0.99**step)
    for row in range(layer.shape[0]):
        for column in range(layer.shape[1]):
            slope = gradient[row, column]
            mean = moments[0, row, column] = 0.9 * moments[0, row, column] + 0.1 * slope
            square = moments[1, row, column] = 0.99 * moments[1, row, column] + 0.01 * slope * slope + 1e-12
            move = mean * unbias_mean / np.sqrt(square * unbias_square)
            layer[row, column] -= pace * (move + decay * (layer[row, column] - start[row, column]))
