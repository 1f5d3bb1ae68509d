"""Kernels that read corpus files."""
