"""Trains the network that classify.py runs, and writes its integer weights to network.json."""

import json

import numpy as np
from network import HIDDEN, KERNEL, MAPS, PATCHES, TRAINING, WEIGHTS_FILE, Array, digits

LARGEST_WEIGHT = 7
EPOCHS = 60
BATCH = 50
RATE = 0.004
DECAY = 0.05


def rounded(weights: Array) -> tuple[Array, float]:
    """Returns the nearest small integers, and the value of their unit."""
    unit = np.abs(weights).max() / LARGEST_WEIGHT
    return np.rint(weights / unit), unit


def gradients(weights: list[Array], images: Array, labels: Array) -> tuple[Array, ...]:
    """Of the cross-entropy, taken at the rounded weights so that training allows for rounding."""
    filters, hidden, output = (np.multiply(*rounded(layer)) for layer in weights)
    patches = images[:, PATCHES]
    first = (patches @ filters.T).reshape(len(images), -1)
    second = first**2 @ hidden.T
    scores = second**2 @ output.T

    by_scores = np.exp(scores - scores.max(axis=1, keepdims=True))
    by_scores /= by_scores.sum(axis=1, keepdims=True)
    by_scores[np.arange(len(labels)), labels] -= 1
    by_second = by_scores @ output * 2 * second
    by_first = (by_second @ hidden * 2 * first).reshape(-1, MAPS)
    by_filters = by_first.T @ patches.reshape(-1, KERNEL**2)
    return by_filters, by_second.T @ first**2, by_scores.T @ second**2


def train(images: Array, labels: Array) -> list[list[list[int]]]:
    """Adam, with weight decay and a falling rate."""
    random = np.random.default_rng(0)
    shapes = (MAPS, KERNEL**2), (HIDDEN, len(PATCHES) * MAPS), (10, HIDDEN)
    weights = [random.normal(0, shape[1] ** -0.5, shape) for shape in shapes]
    means, squares = ([np.zeros(shape) for shape in shapes] for _ in range(2))
    for epoch in range(EPOCHS):
        rate = RATE * (1 - epoch / EPOCHS)
        for batch in random.permutation(len(images)).reshape(-1, BATCH):
            noisy = images[batch] * random.uniform(0.3, 1.7, images[batch].shape)
            slopes = gradients(weights, noisy, labels[batch])
            for layer, mean, square, slope in zip(weights, means, squares, slopes, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                layer -= rate * (mean / (np.sqrt(square) + 1e-8) + DECAY * layer)
    return [rounded(layer)[0].astype(int).tolist() for layer in weights]


if __name__ == "__main__":
    images, labels = digits()
    layers = train(images[TRAINING] / images.max(), labels[TRAINING])
    text = json.dumps(dict(zip(("filters", "hidden", "output"), layers, strict=True)))
    WEIGHTS_FILE.write_text(text.replace(" ", "").replace("],", "],\n") + "\n")
