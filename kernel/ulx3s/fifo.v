// A FIFO in block RAM, for stream words and their TLAST. It moves a word a clock.
// Every output is a flip-flop: block RAM is slow to read, and its blocks are spread over the device.
module stream_fifo #(
  parameter DEPTH = 512  // a power of two
) (
  input wire clock,
  input wire reset,
  input wire [64:0] in_data,
  input wire in_valid,
  output reg in_ready,
  output reg [64:0] out_data,
  output reg out_valid,
  input wire out_ready
);
  localparam ADDRESS_BITS = $clog2(DEPTH);

  // A row is read no earlier than the clock after its write.
  (* no_rw_check *) reg [64:0] memory [0:DEPTH-1];
  reg [ADDRESS_BITS-1:0] write_index, read_index;
  reg [64:0] read_data, skid_data;  // the skid register holds the word that was in flight when the output stalled
  reg read_valid, skid_valid;
  wire [ADDRESS_BITS-1:0] word_count = write_index - read_index;
  wire is_reading = write_index != read_index && !(read_valid && skid_valid);
  wire is_writing = in_valid && in_ready;
  wire is_output_free = out_ready || !out_valid;

  always @(posedge clock) begin
    if (is_writing) memory[write_index] <= in_data;
    if (is_writing) write_index <= write_index + 1;
    in_ready <= word_count < DEPTH - 2;  // one more word may be written before this takes effect

    if (is_reading) read_data <= memory[read_index];
    if (is_reading) read_index <= read_index + 1;
    read_valid <= is_reading || read_valid && skid_valid;

    if (!skid_valid) skid_data <= read_data;
    skid_valid <= !is_output_free && (skid_valid || read_valid);
    if (is_output_free) {out_valid, out_data} <= skid_valid ? {1'b1, skid_data} : {read_valid, read_data};

    if (reset) {write_index, read_index, read_valid, skid_valid, out_valid} <= 0;
  end
endmodule
