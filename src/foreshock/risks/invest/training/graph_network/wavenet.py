"""A small Graph WaveNet (Wu et al., 2019): gated convolutions in time and on a learnt graph."""

import torch
from torch import Tensor, nn

DILATIONS = (16, 8, 8, 4, 2, 1)
"""Widest first, which leaves the fewest positions for the later layers to compute."""
WINDOW_DAYS = 1 + sum(DILATIONS)
"""The receptive field is the whole window, so that every day in it has a say."""
HORIZON_DAYS = 10

_EMBEDDING = 10
_DROPOUT = 0.3


class _Layer(nn.Module):
    def __init__(self, channels: int, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.temporal = nn.Linear(2 * channels, 2 * channels)
        self.spatial = nn.Linear(3 * channels, channels)
        self.dropout = nn.Dropout(_DROPOUT)
        self.norm = nn.BatchNorm1d(channels)

    def forward(self, hidden: Tensor, graph: Tensor) -> Tensor:
        earlier, later = hidden[:, :, : -self.dilation], hidden[:, :, self.dilation :]
        signal, gate = self.temporal(torch.cat([earlier, later], -1)).chunk(2, -1)
        hops = [signal.tanh() * gate.sigmoid()]
        for _ in range(2):
            hops.append((graph @ hops[-1].flatten(1)).view_as(later))
        mixed = later + self.dropout(self.spatial(torch.cat(hops, -1)))
        return self.norm(mixed.flatten(0, 2)).view_as(later)


class GraphWaveNet(nn.Module):
    """Maps (samples, shares, ``WINDOW_DAYS``) to (samples, shares, ``HORIZON_DAYS``)."""

    def __init__(self, shares: int, channels: int) -> None:
        super().__init__()
        self.sources = nn.Parameter(torch.randn(shares, _EMBEDDING))
        self.targets = nn.Parameter(torch.randn(_EMBEDDING, shares))
        self.start = nn.Linear(1, channels)
        self.layers = nn.ModuleList(_Layer(channels, dilation) for dilation in DILATIONS)
        self.head = nn.Sequential(
            nn.Linear(len(DILATIONS) * channels, 4 * channels),
            nn.ReLU(),
            nn.Linear(4 * channels, HORIZON_DAYS),
        )

    def forward(self, windows: Tensor) -> Tensor:
        graph = (self.sources @ self.targets).relu().softmax(dim=1)
        # Shares lead, so that a hop across the graph is one matrix product.
        hidden = self.start(windows.transpose(0, 1).contiguous().unsqueeze(-1))
        skips = []
        for layer in self.layers:
            hidden = layer(hidden, graph)
            skips.append(hidden[:, :, -1])
        return self.head(torch.cat(skips, -1)).transpose(0, 1)
