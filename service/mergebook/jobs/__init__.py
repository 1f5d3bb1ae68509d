"""Durable training jobs: `desk` takes them in, `runner` does them, and `supervisor` keeps runners alive."""

from mergebook.jobs.desk import Jobs

__all__ = ["Jobs"]
