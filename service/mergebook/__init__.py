"""Mergebook: an HTTP tokenization service with a registry of BPE models."""
