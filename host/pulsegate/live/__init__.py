"""Rows as the samples arrive: a feed supplies signals, the monitor emits rows and alerts, the page displays them."""
