"""A dataset and answers in, the score table out. People's recipes and models' answers go through the same code."""

from fusionbench.scoring.extensions import Distance, Extensions, Metric
from fusionbench.scoring.scorer import DEFAULT_SETTINGS, Scorer, score_humans
from fusionbench.scoring.table import DIRECTION, FIGURE_COLUMNS, FUSION, SCORES, TASK_VERSION, TEXT_COLUMNS, to_frame

__all__ = [
    "DEFAULT_SETTINGS",
    "DIRECTION",
    "FIGURE_COLUMNS",
    "FUSION",
    "SCORES",
    "TASK_VERSION",
    "TEXT_COLUMNS",
    "Distance",
    "Extensions",
    "Metric",
    "Scorer",
    "score_humans",
    "to_frame",
]
