"""Durable training jobs: `desk` takes them in, `runner` does them, and `supervisor` keeps runners alive."""

from service.jobs.desk import Jobs
from service.jobs.runner import trainer_thread

__all__ = ["Jobs", "trainer_thread"]
