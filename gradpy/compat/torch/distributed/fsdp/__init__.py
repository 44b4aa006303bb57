"""Sharded training, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(
    globals(),
    "FullyShardedDataParallel BackwardPrefetch CPUOffload MixedPrecision ShardingStrategy StateDictType "
    "FullStateDictConfig FSDPModule CPUOffloadPolicy MixedPrecisionPolicy OffloadPolicy fully_shard",
)
