"""DINOv2 features of pictures, for the leak audit. Needs the extra [audit]."""

from collections.abc import Callable

import cv2
import numpy as np

from ..core import remedies
from ..core.errors import InputError, StokeslabError
from .plan import DINOV2

SIDE_PX = 224
PIXEL_MEAN = np.array([0.485, 0.456, 0.406], np.float32)
PIXEL_SPREAD = np.array([0.229, 0.224, 0.225], np.float32)


def load_dinov2(model: str = DINOV2) -> Callable[[np.ndarray], np.ndarray]:
    """A function from an (H, W, 3) uint8 picture to its feature vector.

    `model` is a name on the Hugging Face hub, which is downloaded once, or a folder.
    """
    try:
        import torch
        from transformers import Dinov2Model  # pyright: ignore[reportMissingImports]
    except ImportError as error:
        raise StokeslabError(
            f"DINOv2 features need PyTorch and Transformers ({error}).",
            'In stokeslab\'s source folder, run: pip install ".[audit]"',
        ) from error
    try:
        network = Dinov2Model.from_pretrained(model, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"The model {model} cannot be loaded ({str(error).splitlines()[0]}).",
            f"Connect to the internet once, for {DINOV2}. {remedies.GIVE_MODEL}",
        ) from error

    def features(picture: np.ndarray) -> np.ndarray:
        scaled = cv2.resize(picture, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)
        pixels = torch.from_numpy((scaled / np.float32(255) - PIXEL_MEAN) / PIXEL_SPREAD)
        with torch.inference_mode():
            return network(pixels.permute(2, 0, 1)[None]).pooler_output[0].numpy().copy()

    return features
