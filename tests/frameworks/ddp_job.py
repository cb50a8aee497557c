"""Data-parallel training under torchrun, with one planted fault: ddp_job.py FAULT."""

import os
import signal
import sys
import time
from datetime import timedelta

import torch
import torch.distributed as dist

import gpuwhy

FAULT = sys.argv[1]


class Noise(torch.utils.data.Dataset):
    def __len__(self):
        return 40 * 8

    def __getitem__(self, index):
        with gpuwhy.scope("decode"):
            if FAULT == "slow_loader":
                time.sleep(0.02)
            return torch.randn(128)


def main():
    # On a busy machine the ranks start many seconds apart.
    dist.init_process_group("gloo", timeout=timedelta(seconds=120))
    group = dist.new_group(timeout=timedelta(seconds=8 if FAULT == "never_arrives" else 60))
    faulty = dist.get_rank() == dist.get_world_size() - 1
    model = torch.nn.Sequential(torch.nn.Linear(128, 128), torch.nn.ReLU(), torch.nn.Linear(128, 1))
    model = torch.nn.parallel.DistributedDataParallel(model, process_group=group)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    loader = torch.utils.data.DataLoader(Noise(), batch_size=8, num_workers=1)
    for step, batch in enumerate(gpuwhy.steps(loader)):
        with gpuwhy.scope("forward"):
            loss = model(batch).square().mean()
            # Stands for a larger model, and keeps two cores enough for two ranks.
            time.sleep(0.12 if FAULT == "slow_rank" and faulty else 0.05)
            if faulty and step == 30 and FAULT == "node_dies":
                open("kill-me", "w").close()
                time.sleep(600)
            if faulty and step == 20 and FAULT == "never_arrives":
                time.sleep(600)
            if faulty and step == 20 and FAULT in ("sigkill", "sigsegv"):
                os.kill(os.getpid(), getattr(signal, FAULT.upper()))
            if faulty and step == 20 and FAULT == "raises":
                raise KeyError("labels")
        with gpuwhy.scope("backward"):
            optimizer.zero_grad()
            loss.backward()
        optimizer.step()
        gpuwhy.metric("loss", loss.detach())
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
