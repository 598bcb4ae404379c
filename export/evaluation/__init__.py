"""Scoring a model's predictions against measured polarization."""

from .decoding import Reading
from .report import save_evaluation
from .run import Evaluation, evaluate

__all__ = ["Evaluation", "Reading", "evaluate", "save_evaluation"]
