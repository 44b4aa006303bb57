"""Sharded optimizers, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "DistributedOptimizer PostLocalSGDOptimizer ZeroRedundancyOptimizer")
