"""Local SGD, which gradpy lacks."""

from gradpy.compat.lacking import declare

declare(globals(), "PostLocalSGDState post_localSGD_hook")
