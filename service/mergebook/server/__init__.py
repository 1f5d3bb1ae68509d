"""The processes: gunicorn with its workers, and the trainers.

This file imports nothing, because `kernel_cache` must run before any kernel is imported.
"""
