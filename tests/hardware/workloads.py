"""The PyTorch jobs of the hardware checks: workloads.py NAME [SECONDS]."""

import json
import os
import sys
import time

import torch

DEVICE = os.environ.get("WORKLOAD_DEVICE", "cuda")


def train(seconds):
    width = 4096 if DEVICE == "cuda" else 64
    layers = [layer for _ in range(8) for layer in (torch.nn.Linear(width, width), torch.nn.GELU())]
    model = torch.nn.Sequential(*layers).to(DEVICE)
    optimizer = torch.optim.AdamW(model.parameters())
    batch = torch.randn(width // 2, width, device=DEVICE)

    def step():
        optimizer.zero_grad()
        with torch.autocast(DEVICE, torch.bfloat16):
            loss = model(batch).float().square().mean()
        loss.backward()
        optimizer.step()
        loss.item()

    for _ in range(20):
        step()
    print("ready", flush=True)
    start, steps = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        step()
        steps += 1
    rate = steps / (time.perf_counter() - start)
    reserved = torch.cuda.max_memory_reserved() if DEVICE == "cuda" else 0
    print(json.dumps({"steps_per_second": rate, "reserved_bytes": reserved}))


def exhaust(_):
    held = []
    while True:
        held.append(torch.empty(1 << 30, dtype=torch.uint8, device=DEVICE))
        time.sleep(0.03)


def hold(seconds):
    size = int(0.4 * torch.cuda.mem_get_info()[1])
    held = torch.empty(size, dtype=torch.uint8, device=DEVICE)
    print("ready", held.numel(), flush=True)
    time.sleep(seconds)


def copy(seconds):
    source = torch.empty(256 << 20, dtype=torch.uint8).pin_memory()
    target = source.to(DEVICE)
    print("ready", flush=True)
    start, copied = time.perf_counter(), 0
    while time.perf_counter() - start < seconds:
        target.copy_(source)
        torch.cuda.synchronize()
        copied += source.numel()
    print(json.dumps({"bytes_per_second": copied / (time.perf_counter() - start)}))


def profile(_):
    with torch.profiler.profile(profile_memory=True) as profiler:
        matrix = torch.ones(1024, 1024, device=DEVICE)
        for _ in range(20):
            (matrix @ matrix).sum().item()
    profiler.export_chrome_trace(os.environ["WORKLOAD_TRACE"] + "/torch.json.gz")
    kernels = [e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    print(json.dumps({"device_ns": 1000 * sum(e.time_range.elapsed_us() for e in kernels)}))


def profile_jax(_):
    import jax

    matrix = jax.numpy.ones((1024, 1024))
    (matrix @ matrix).block_until_ready()
    with jax.profiler.trace(os.environ["WORKLOAD_TRACE"] + "/jax"):
        for _ in range(20):
            (matrix @ matrix).block_until_ready()


def uuid(_):
    print(f"GPU-{torch.cuda.get_device_properties(0).uuid}")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (train, exhaust, hold, copy, profile, profile_jax, uuid)}
    jobs[sys.argv[1]](float(sys.argv[2]) if len(sys.argv) > 2 else 0)
