"""The paper's DRN and MSR in PyTorch, layer for layer as leafjax has them. For timing only."""

import itertools

import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional

WIDTH = 256


class Pyramid(nn.Module):
    def __init__(self, whole: bool) -> None:
        super().__init__()
        self.backbone = transformers.ResNetModel(transformers.ResNetConfig())
        for module in self.backbone.modules():
            if isinstance(module, nn.BatchNorm2d):
                module.requires_grad_(False)
        self.laterals = nn.ModuleList(nn.Conv2d(n, WIDTH, 1) for n in (512, 1024, 2048))
        self.outputs = nn.ModuleList(_conv(WIDTH) for _ in range(3 if whole else 1))
        self.coarse = nn.ModuleList([_conv(2048, 2), _conv(WIDTH, 2)] if whole else [])

    def forward(self, images: Tensor) -> list[Tensor]:
        stages = self.backbone(images, output_hidden_states=True).hidden_states[2:]
        merged = [lateral(x) for lateral, x in zip(self.laterals, stages, strict=True)]
        for level in (1, 0):
            above = functional.interpolate(merged[level + 1], merged[level].shape[2:])
            merged[level] = merged[level] + above
        levels, x = [conv(x) for conv, x in zip(self.outputs, merged, strict=False)], stages[-1]
        for conv in self.coarse:
            levels.append(conv(x))
            x = levels[-1].relu()
        return levels


class DRN(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pyramid, self.count = Pyramid(whole=False), nn.Linear(WIDTH + 1, 1)
        self.stages = nn.ModuleList(_conv(WIDTH) for _ in range(4))
        self.heatmaps = nn.ModuleList(nn.Conv2d(WIDTH, 1, 1) for _ in range(4))

    def forward(self, images: Tensor) -> Tensor:
        """A loss against an empty pot, which costs as much as any other."""
        (x,), loss = self.pyramid(images), 0
        for stage, output in zip(self.stages, self.heatmaps, strict=True):
            x = stage(x).relu()
            heatmap = output(x).relu().float()
            loss += functional.huber_loss(heatmap, torch.zeros_like(heatmap))
        peaks = heatmap * torch.exp(-100 * (functional.max_pool2d(heatmap, 3, 1, 1) - heatmap))
        detected = torch.sigmoid(15 * (peaks - 0.8)).sum((2, 3))
        return loss + self.count(torch.cat([x.mean((2, 3)), detected], 1)).abs().mean()


class MSR(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pyramid = Pyramid(whole=True)
        self.convs = nn.Sequential(_conv(WIDTH), nn.ReLU(), _conv(WIDTH), nn.ReLU())
        hidden = ((nn.Linear(*n), nn.ReLU()) for n in itertools.pairwise((WIDTH, 128, 64)))
        self.dense = nn.Sequential(*itertools.chain(*hidden), nn.Linear(64, 2))

    def forward(self, images: Tensor) -> Tensor:
        pooled = torch.cat([self.convs(x).mean((2, 3)) for x in self.pyramid(images)])
        mean, log_variance = self.dense(pooled).float().tanh().T
        return (mean.square() * torch.exp(-log_variance) + log_variance).mean()


def _conv(inputs: int, stride: int = 1) -> nn.Conv2d:
    return nn.Conv2d(inputs, WIDTH, 3, stride, 1)
