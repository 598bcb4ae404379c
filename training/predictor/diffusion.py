"""Stage I as in the DensePol paper: Stable Diffusion's VAE and U-Net, in one pass.

The U-Net is a student that sees the clean latent at a learned timestep. Adapters turn its features
into those that a frozen teacher has for noisy latents. This has run only on a tiny random model.
"""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from . import layers
from .layers import Backbone

TEACHER_STEPS = 3
"""The teacher's timesteps for each picture: one from each third of the schedule."""
FIRST_TIMESTEP_SHARE = 0.25
ALIGNMENT_WEIGHT = 1.0
_TIME_CHANNELS = 64


class TimestepAdapter(nn.Module):
    """A student's features as the teacher would have them at a timestep; at first, unchanged."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.modulation = nn.Linear(_TIME_CHANNELS, 2 * width)
        self.hidden, self.out = nn.Linear(width, width), nn.Linear(width, width, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, features: Tensor, time: Tensor) -> Tensor:
        """For (batch, h, w, width) features, and the embeddings of the timesteps."""
        scale, shift = self.modulation(time)[:, None, None].chunk(2, -1)
        modulated = functional.layer_norm(features, features.shape[-1:]) * (1 + scale) + shift
        return features + self.out(functional.silu(self.hidden(modulated)))


class DiffusionBackbone(Backbone):
    prompt: Tensor

    def __init__(self, model: str, size_px: int) -> None:
        from diffusers.models.autoencoders.autoencoder_kl import AutoencoderKL
        from diffusers.models.embeddings import Timesteps
        from diffusers.models.unets.unet_2d_condition import UNet2DConditionModel
        from diffusers.schedulers.scheduling_ddpm import DDPMScheduler

        super().__init__()
        safely: dict[str, Any] = {"use_safetensors": True, "low_cpu_mem_usage": False}
        with layers.loading(model):
            self.vae: Any = AutoencoderKL.from_pretrained(model, subfolder="vae", **safely)
            self.student: Any = UNet2DConditionModel.from_pretrained(
                model, subfolder="unet", **safely
            )
            self.noising: Any = DDPMScheduler.from_pretrained(model, subfolder="scheduler")
            self.register_buffer("prompt", _empty_prompt(model))
            unet, vae = self.student.config, self.vae.config
            if unet.addition_embed_type or unet.in_channels != vae.latent_channels:
                raise ValueError("it is not a text-to-image model of Stable Diffusion 1 or 2")
        halvings = len(vae.block_out_channels) + len(unet.block_out_channels) - 2
        layers.require_multiple(size_px, 2**halvings)
        self.output_px = size_px
        self.vae.requires_grad_(False)
        self.teacher = copy.deepcopy(self.student).requires_grad_(False)
        self.timestep_logit = nn.Parameter(torch.tensor([FIRST_TIMESTEP_SHARE]).logit())
        widths = [unet.block_out_channels[-1], *unet.block_out_channels[::-1]]
        self.adapters = nn.ModuleList(map(TimestepAdapter, widths))
        self._embed_time = Timesteps(_TIME_CHANNELS, True, 0)

    @property
    def timestep(self) -> Tensor:
        return self.noising.config.num_train_timesteps * self.timestep_logit.sigmoid()

    def encode(self, light: Tensor) -> list[Tensor]:
        latent = self.vae.encode(2 * layers.as_photograph(light) - 1).latent_dist.mode()
        return [latent * self.vae.config.scaling_factor]

    def forward(self, *encoded: Tensor) -> Tensor:
        return self._decoded(self._pass(self.student, encoded[0], self.timestep)[0])

    def with_own_loss(self, *encoded: Tensor) -> tuple[Tensor, Tensor]:
        (latent,), count = encoded, self.noising.config.num_train_timesteps
        result, features = self._pass(self.student, latent, self.timestep)
        likeness = []
        for part in range(TEACHER_STEPS):
            shares = (part + torch.rand(len(latent), device=latent.device)) / TEACHER_STEPS
            steps = (count * shares).long().clamp(max=count - 1)
            with torch.no_grad():
                noisy = self.noising.add_noise(latent, torch.randn_like(latent), steps)
                taught = self._pass(self.teacher, noisy, steps)[1]
            time = self._embed_time(steps)
            for adapter, ours, theirs in zip(self.adapters, features, taught, strict=True):
                likeness.append(
                    functional.cosine_similarity(adapter(ours, time), theirs, -1).mean()
                )
        return self._decoded(result), ALIGNMENT_WEIGHT * (1 - torch.stack(likeness).mean())

    def _pass(self, unet: Any, latent: Tensor, timestep: Tensor) -> tuple[Tensor, list[Tensor]]:
        """A U-Net's result, and the features of its middle block and of each rising one."""
        features: list[Tensor] = []
        hooks = [
            block.register_forward_hook(lambda *call: features.append(call[-1].movedim(1, -1)))
            for block in (unet.mid_block, *unet.up_blocks)
        ]
        try:
            return unet(latent, timestep, self.prompt.expand(len(latent), -1, -1)).sample, features
        finally:
            for hook in hooks:
                hook.remove()

    def _decoded(self, latent: Tensor) -> Tensor:
        image = self.vae.decode(latent / self.vae.config.scaling_factor).sample
        return torch.cat([(image[:, :1] + 1) / 2, image[:, 1:]], 1)


@torch.no_grad()
def _empty_prompt(model: str) -> Tensor:
    from transformers import CLIPTextModel, CLIPTokenizer

    encoder = CLIPTextModel.from_pretrained(model, subfolder="text_encoder", use_safetensors=True)
    tokenizer = CLIPTokenizer.from_pretrained(model, subfolder="tokenizer")
    length = encoder.config.max_position_embeddings
    tokens = tokenizer("", padding="max_length", max_length=length, return_tensors="pt")
    return encoder.float()(tokens.input_ids)[0]
