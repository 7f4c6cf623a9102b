"""The engine's number formats. kernel/formats.h states the same ones in C++."""

INT16_MIN, INT16_MAX = -(1 << 15), (1 << 15) - 1
WEIGHT_MAX = 127
ACCUMULATOR_MAX = (1 << 31) - 1

# The fields of a rescale; see `layers.Rescale`.
MULTIPLIER_BITS, BIAS_BITS = 12, 20
MULTIPLIER_MAX = (1 << MULTIPLIER_BITS) - 1
BIAS_MAX = (1 << (BIAS_BITS - 1)) - 1
SHIFT_MIN, SHIFT_MAX = 11, 26

# The scales (real value per integer step) of the fixed formats. sigmoid(x) = (1 + tanh(x / 2)) / 2, so with
# these two input scales one table serves both functions.
SIGMOID_INPUT_SCALE = 2.0**-12  # range ±8
TANH_INPUT_SCALE = 2.0**-13  # range ±4
UNIT_SCALE = 2.0**-15  # what sigmoid and tanh return
GRU_CANDIDATE_SCALE = 2.0**-11  # both halves of a GRU's candidate, range ±16
CELL_BITS = 24  # an LSTM's cell state, in steps of TANH_INPUT_SCALE: range ±1024
OUTPUT_SHIFT_MAX = 7
