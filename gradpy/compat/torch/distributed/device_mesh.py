"""Meshes of devices, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "DeviceMesh init_device_mesh")
