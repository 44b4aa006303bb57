"""`gradpy check`: compares the kernels with the cpu backend on the adapter in use, times them, and reports."""
