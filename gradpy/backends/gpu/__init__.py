"""The GPU backend: WGSL kernels run through wgpu."""
