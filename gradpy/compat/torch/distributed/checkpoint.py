"""Sharded checkpoints, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "FileSystemReader FileSystemWriter load save")
