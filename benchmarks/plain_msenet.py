"""MSENet as one would first write it: the speed baseline, and the reference that tests compare with.

It shares no code with semae: nn.Linear stacks, the penalty inside the loss, torch's default Adam, fp32, and
seeds one after another. With `tuned` it is the best that stock PyTorch offers: fused Adam and torch.compile.
"""

import argparse
import json
import time

import numpy as np
import torch
from torch import nn


def mlp(widths):
    layers = []
    for index in range(len(widths) - 1):
        layers += [nn.Linear(widths[index], widths[index + 1]), nn.LeakyReLU()]
    return nn.Sequential(*layers[:-1])


class PlainMSENet(nn.Module):
    def __init__(self, widths):
        super().__init__()
        self.encoders, self.decoders = nn.ModuleList(), nn.ModuleList()
        for width in widths:
            hidden = [size for size in (4096, 2048, 1024, 512, 256, 128, 64, 32) if size < width] + [16]
            self.encoders.append(mlp([width, *hidden, 8]))
            self.decoders.append(mlp([16, *hidden[::-1], width]))
        self.fuse, self.unfuse = mlp([8 * len(widths), 16, 8]), mlp([8, 16, 8 * len(widths)])

    def forward(self, inputs):
        codes = [encoder(x) for encoder, x in zip(self.encoders, inputs, strict=True)]
        joined = torch.cat(codes, 1)
        semantic = self.fuse(joined)
        score = ((self.unfuse(semantic) - joined) ** 2).mean(1)
        for decoder, code, x in zip(self.decoders, codes, inputs, strict=True):
            score = score + ((decoder(torch.cat([code, semantic], 1)) - x) ** 2).mean(1)
        return score


def penalty(network, kind):
    weights = [layer.weight for layer in network.modules() if isinstance(layer, nn.Linear)]
    if kind == "l2":
        return sum((weight**2).sum() for weight in weights)
    norm = sum(weight.abs().sum() for weight in weights)
    return norm if kind == "l1" else torch.where(norm <= 1, norm**2, norm**0.5)


def train(views, seed, epochs, lr, batch_size, kind, strength, device="cpu", tuned=False, bf16=False):
    """Returns the network and the seconds that each epoch took."""
    torch.manual_seed(seed)
    network = PlainMSENet([view.shape[1] for view in views]).to(device)
    views, seconds = [view.to(device) for view in views], []
    optimizer = torch.optim.Adam(network.parameters(), lr, fused=tuned or None)

    def objective(batch):
        with torch.autocast(device, torch.bfloat16, enabled=bf16):
            loss = network(batch).mean()
        return loss if kind == "none" else loss + strength * penalty(network, kind)

    objective = torch.compile(objective) if tuned else objective
    for epoch in range(epochs):
        start = time.perf_counter()
        order = torch.from_numpy(np.random.default_rng([seed, epoch]).permutation(len(views[0])))
        for rows in order.split(batch_size):
            loss = objective([view[rows] for view in views])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        loss.item()
        seconds.append(time.perf_counter() - start)
    return network, seconds


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("data")
    parser.add_argument("settings", type=json.loads)
    parser.add_argument("--seeds", type=int, default=1)
    options = parser.parse_args()
    with np.load(options.data) as file:
        training, novel = file["split"] == "train", file["label"] == 0
        views = [torch.from_numpy(file[name]) for name in ("text", "video", "audio")]
    for view in views:
        low, high = view[training].aminmax(dim=0)
        view.sub_(low).div_(high - low)
    for seed in range(options.seeds):
        network, seconds = train([view[training] for view in views], seed, **options.settings)
        with torch.no_grad():
            scores = network.cpu()([view[~training] for view in views])
        auc = (scores[novel[~training], None] > scores[~novel[~training]]).float().mean().item()
        torch.save(network.state_dict(), f"{options.data}.pt")
        print(json.dumps({"auc": auc, "epoch_seconds": seconds, "finished_at": time.time()}))


if __name__ == "__main__":
    main()
