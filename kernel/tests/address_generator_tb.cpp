// The address generator and the reader must deliver the values, weight rows and tags of a padded convolution.
#include "operands.h"

static TensorMemory memory;

int main() {
  Checks checks("address generator");
  for (int trial = 0; trial < 300; trial++) {
    const int channels = draw_integer(1, 5), taps = draw_integer(1, 9), stride = draw_integer(1, 3) * channels;
    const int padding = draw_integer(0, 4) * channels, chunks = (taps * channels + TAPS - 1) / TAPS;
    const int positions = draw_integer(1, 5), groups = draw_integer(1, 3), pool = draw_integer(1, 3),
              first_row = draw_integer(0, 99);
    const Tensor input = draw_tensor(memory, draw_integer(0, 20), draw_integer(1, 30) * channels);

    Layer layer{};
    layer.kind = Kind::Conv;
    decode_kind(layer);
    layer.operand[0] = input.operand(padding, chunks);
    layer.last_position = positions - 1;
    layer.last_channel = groups * GROUP - draw_integer(1, GROUP);
    layer.last_element = pool - 1;
    layer.sums_window = draw_integer(0, 1);
    layer.element_weights = draw_integer(0, 1);
    layer.weight_row = first_row;
    layer.element_jump = layer.operand[0].position_jump = stride - (chunks - 1) * TAPS;
    layer.operand[0].group_jump = -(pool - 1) * stride - (chunks - 1) * TAPS;

    std::vector<int> values, rows, tags;
    for (int position = 0; position < positions; position++)
      for (int group = 0; group < groups; group++)
        for (int element = 0; element < pool; element++)
          for (int chunk = 0; chunk < chunks; chunk++) {
            const int index = (position * pool + element) * stride - padding + chunk * TAPS;
            for (int lane = 0; lane < TAPS; lane++) values.push_back(input.get_padded(index + lane));
            rows.push_back(first_row + (layer.element_weights ? group * pool + element : group) * chunks + chunk);
            const Tag end = (element == pool - 1 ? SUM_END | WINDOW_END : layer.sums_window ? 0 : SUM_END) |
                            (element == 0 || layer.sums_window ? WINDOW_START : 0);
            tags.push_back(VALID | (chunk == chunks - 1 ? end : 0));
          }

    AddressGenerator generator{};
    Reader reader{};
    std::vector<int> read_values, read_rows, read_tags;
    start(generator, layer);
    for (bool more = true; more;) {
      const int row = generator.weight_row;
      more = step_read(generator, reader, memory, layer);
      if (reader.tags.at(0)) read_rows.push_back(row);
      if (!reader.tags.out()) continue;
      read_values.insert(read_values.end(), reader.chunk.lane, reader.chunk.lane + TAPS);
      read_tags.push_back(reader.tags.out());
    }
    checks.expect_equal("value", values, read_values);
    checks.expect_equal("weight row", rows, read_rows);
    checks.expect_equal("tag", tags, read_tags);
  }
  return checks.report_result();
}
