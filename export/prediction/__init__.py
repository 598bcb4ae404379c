"""Polarization predicted from photographs, RGB frames or a set's samples, without PyTorch."""

from ...reconstruction.predictor.inference import Predictor
from .run import PredictedFiles, predict_files

__all__ = ["PredictedFiles", "Predictor", "predict_files"]
