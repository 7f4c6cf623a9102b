"""The commands that need a workstation: they train, evaluate and convert models."""
