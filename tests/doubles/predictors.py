"""Tiny pretrained models, and pairs with a rule to learn. Nothing is downloaded."""

import json

import cv2
import numpy as np
from typer.testing import CliRunner

from stokeslab.app.cli.main import app
from stokeslab.export.sets import NewSample, write_set


def command(*words, exit_code=0):
    result = CliRunner().invoke(app, [*map(str, words), "--json"])
    assert (result.exit_code, "Unexpected" in result.output) == (exit_code, False), result.output
    return json.loads(result.stdout)


def painted_pair(seed, shape=(48, 48)):
    """Red paint polarizes at 0° and blue at 90°. Glare is even, so dark specks have more DoLP."""
    random = np.random.default_rng(seed)
    clouds = cv2.resize(random.normal(size=(3, 3)), shape[::-1], interpolation=cv2.INTER_CUBIC)
    is_red = clouds > np.median(clouds)
    grey = random.uniform(0.3, 0.9, shape)
    rgb = grey[..., None] * np.where(is_red[..., None], (0.9, 0.3, 0.1), (0.1, 0.3, 0.9))
    dolp, cosine = 0.12 / grey, np.where(is_red, 1, -1)
    stokes = np.stack([rgb, rgb * (dolp * cosine)[..., None], 0 * rgb])
    arrays = {"rgb": rgb, "target": np.dstack([dolp, cosine, 0 * dolp]), "stokes": stokes}
    return {name: one.astype(np.float32) for name, one in arrays.items()} | {"mask": grey > 0}


def painted_set(folder):
    splits = ["train"] * 8 + ["validation"] * 2 + ["test"] * 2
    pairs = (NewSample(f"pair {n}", split, True, painted_pair(n)) for n, split in enumerate(splits))
    return write_set(folder, pairs).folder


def tiny_dinov2(folder):
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    sizes = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2}
    Dinov2Model(Dinov2Config(**sizes, patch_size=4, image_size=16)).save_pretrained(folder)
    return folder


def tiny_stable_diffusion(folder):
    """The folders of a pipeline, as the hub has them."""
    import torch
    from diffusers import AutoencoderKL, DDPMScheduler, UNet2DConditionModel
    from transformers import CLIPTextConfig, CLIPTextModel

    torch.manual_seed(0)
    sizes = {"layers_per_block": 1, "norm_num_groups": 2}
    unet = UNet2DConditionModel(
        down_block_types=("DownBlock2D", "DownBlock2D"),
        up_block_types=("UpBlock2D", "UpBlock2D"),
        block_out_channels=(8, 16),
        cross_attention_dim=8,
        attention_head_dim=2,
        **sizes,
    )
    vae = AutoencoderKL(
        block_out_channels=(8,), scaling_factor=1.0, mid_block_add_attention=False, **sizes
    )
    # A trained VAE keeps colours apart and in their places, which random kernels would not.
    for name, layer in vae.named_modules():
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.dirac_(layer.weight), torch.nn.init.zeros_(layer.bias)
            layer.weight.data *= "resnets" not in name
    vae.decoder.conv_out.bias.data -= 0.8  # the activation before it is nearly all positive
    words = {"<|startoftext|>": 0, "<|endoftext|>": 1}
    text = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "vocab_size": 2}
    marks = {"bos_token_id": 0, "eos_token_id": 1, "max_position_embeddings": 4}
    encoder = CLIPTextModel(CLIPTextConfig(**text, **marks, num_attention_heads=2))
    parts = {"unet": unet, "vae": vae, "text_encoder": encoder, "scheduler": DDPMScheduler()}
    for name, part in parts.items():
        part.save_pretrained(folder / name)
    (folder / "tokenizer").mkdir()
    (folder / "tokenizer" / "vocab.json").write_text(json.dumps(words))
    (folder / "tokenizer" / "merges.txt").write_text("#version: 0.2\n")
    return folder
