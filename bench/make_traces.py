"""Profiles real JAX and PyTorch loops: `python -m bench.make_traces jax|torch STEPS FILE`."""

import sys
from pathlib import Path


def make_xspace(steps: int, path: Path) -> None:
    import jax
    import jax.numpy as jnp
    from jax._src.lib import _profiler

    def loss(weights: jax.Array, batch: jax.Array) -> jax.Array:
        for _ in range(3):
            batch = jnp.tanh(batch @ weights)
        return jnp.mean(batch**2)

    update = jax.jit(lambda weights, batch: weights - 0.01 * jax.grad(loss)(weights, batch))
    weights, batch = jnp.ones((128, 128)), jnp.ones((64, 128))
    update(weights, batch).block_until_ready()
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level = 1
    # stop_trace would also run XLA's export, which is measured apart.
    session = _profiler.ProfilerSession(options)
    for step in range(steps):
        with jax.profiler.StepTraceAnnotation("train", step_num=step):
            weights = update(weights, batch).block_until_ready()
    path.write_bytes(session.stop())


def make_torch_json(steps: int, path: Path) -> None:
    import torch

    model = torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.ReLU(), torch.nn.Linear(32, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batch = torch.ones(16, 32)
    with torch.profiler.profile(record_shapes=True, profile_memory=True) as profile:
        for step in range(steps):
            with torch.profiler.record_function(f"ProfilerStep#{step}"):
                optimizer.zero_grad()
                model(batch).mean().backward()
                optimizer.step()
    profile.export_chrome_trace(str(path))


if __name__ == "__main__":
    make = {"jax": make_xspace, "torch": make_torch_json}[sys.argv[1]]
    make(int(sys.argv[2]), Path(sys.argv[3]))
