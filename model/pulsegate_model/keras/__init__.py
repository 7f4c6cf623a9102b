"""Everything that needs Keras: the training loop, import, quantization and export."""
