"""Datasets of dishes, their reference recipes, their variations and the distances between countries."""

from fusionbench.dataset.load import load_dataset
from fusionbench.dataset.schema import NAMED, Dataset, Source
from fusionbench.dataset.sources import default_dataset, pinned_fingerprints
from fusionbench.dataset.store import write_dataset

__all__ = [
    "NAMED",
    "Dataset",
    "Source",
    "default_dataset",
    "load_dataset",
    "pinned_fingerprints",
    "write_dataset",
]
