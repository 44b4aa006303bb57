"""Sharded training, which gradpy lacks."""
