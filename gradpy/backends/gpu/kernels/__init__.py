"""The launchers. Each plans the WGSL file of its name, in `wgsl/` or `wgsl/lib/`."""
