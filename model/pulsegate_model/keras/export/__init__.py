"""Export of a quantized network to hls4ml, through a float Keras model with the same weights."""
