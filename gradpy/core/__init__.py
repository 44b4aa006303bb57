"""Element types, device names and strided layouts: plain values that every other layer shares."""
