"""Durable training jobs: `desk` takes them in, `runner` does them, and `supervisor` keeps runners alive."""

from mergebook.jobs.desk import Jobs
from mergebook.jobs.runner import trainer_thread

__all__ = ["Jobs", "trainer_thread"]
