"""Trains a logistic regression on each device, and checks that all end with the same weights, bit for bit.

The data is the Wisconsin diagnostic breast cancer set (Wolberg, Street and Mangasarian), from scikit-learn.
"""

import sys

import numpy as np
from sklearn.datasets import load_breast_cancer

import twinfold as tw


@tw.fuse
def descend(weights: tw.Array, features: tw.Array, labels: tw.Array) -> None:
    """One step, which reads the features once."""
    errors = 1 / (1 + tw.exp(-(features @ weights))) - labels
    weights -= 0.5 / len(labels) * (features.T @ errors)


def train(device: tw.Device) -> tuple[bytes, float]:
    features, labels = (tw.asarray(x, tw.float32, device=device) for x in load_breast_cancer(return_X_y=True))
    features = (features - features.mean(axis=0)) / features.std(axis=0)
    weights = tw.zeros(features.shape[1], tw.float32, device=device)
    for _ in range(500):
        descend(weights, features, labels)
    accuracy = tw.mean((features @ weights > 0) == labels)
    return np.asarray(weights.to_device("cpu")).tobytes(), float(accuracy)


def main() -> None:
    results = {device: train(device) for device in tw.devices()}
    for device, (weights, accuracy) in results.items():
        print(f"{device}: accuracy {accuracy:.1%}, weights {np.frombuffer(weights, np.float32)[:4]} ...")
    if len(set(results.values())) != 1 or min(accuracy for _, accuracy in results.values()) < 0.98:
        sys.exit("The devices disagree, or the model has not learned.")
    if len(results) > 1:
        print("Every device has the same weights.")


if __name__ == "__main__":
    main()
