"""The few operations from which all ops are composed. Only these touch a backend or record a node.

A file holds one primitive, or two that are each other's gradient: its shape rule, forward, gradient and fallback,
and the function that applies it. Those functions trust their arguments, which the ops have checked.
"""
