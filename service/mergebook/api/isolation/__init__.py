"""Keeps one caller from harming another.

Each request has a `ticket`, which draws on the worker's `budget` of memory and uploads. `shares` divides those fairly
between teams. A request that is too large to run beside others runs in a process of its own, a `helper`.
"""
