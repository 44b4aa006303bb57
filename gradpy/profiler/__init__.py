"""Measures where the time goes: each kernel on the GPU's clock, and named ranges on the host's."""

from gradpy.profiler.activities import ProfilerActivity, supported_activities
from gradpy.profiler.recording import record_function
from gradpy.profiler.schedules import ProfilerAction, schedule
from gradpy.profiler.session import profile
from gradpy.profiler.traces import tensorboard_trace_handler

__all__ = [
    "ProfilerAction", "ProfilerActivity", "profile", "record_function", "schedule", "supported_activities",
    "tensorboard_trace_handler",
]  # fmt: skip
