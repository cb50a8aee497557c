"""Prints each GPU's power for two seconds."""

import time

import gpuwhy


def show(event: gpuwhy.PowerEvent) -> None:
    print(f"GPU {event.index}: {event.watts:.0f} W")


with gpuwhy.Sampler(interval=0.5) as sampler:
    sampler.subscribe(show, gpuwhy.PowerEvent)
    time.sleep(2)
