"""Transports to an engine in hardware."""
