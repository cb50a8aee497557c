"""profiled_job.py torch|jax [ddp]: marks each step with both gpuwhy and the framework."""

import sys
import time

import gpuwhy

if sys.argv[1] == "jax":
    import jax
    import torch  # as for a data loader

    annotate = jax.profiler.TraceAnnotation
    matrix = jax.numpy.ones((64, 64))

    def work():
        (matrix @ matrix).block_until_ready()
else:
    import torch

    annotate = torch.profiler.record_function
    if "ddp" in sys.argv:
        torch.distributed.init_process_group("gloo")

    def work():
        product = torch.ones(64, 64) @ torch.ones(64, 64)
        if "ddp" in sys.argv:
            time.sleep(0.05 * torch.distributed.get_rank())
            torch.distributed.all_reduce(product)


work()
with gpuwhy.profile() as profile:
    for _ in gpuwhy.steps(range(10)):
        with gpuwhy.scope("outer"), annotate("theirs"), gpuwhy.scope("inner"):
            work()
            time.sleep(0.03)
print(profile.path)
if "ddp" in sys.argv:
    torch.distributed.destroy_process_group()
