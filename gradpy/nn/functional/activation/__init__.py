"""Activations."""

from gradpy.nn.functional.activation.gates import *
from gradpy.nn.functional.activation.relu import *
from gradpy.nn.functional.activation.shrink import *
from gradpy.nn.functional.activation.softmax import *
