"""The `serial:PORT` backend: the engine on a ULX3S, behind a UART."""
