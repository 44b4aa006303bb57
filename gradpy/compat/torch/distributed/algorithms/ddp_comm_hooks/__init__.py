"""Other ways to exchange gradients, which gradpy lacks."""
