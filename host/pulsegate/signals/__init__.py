"""Recordings, timestamps, resampling, windows, label spans, filters and EMD."""
