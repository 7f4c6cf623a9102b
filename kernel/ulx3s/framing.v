// Converts between bytes and the engine's 64-bit words. The serial backend's framing.py is the other end.
//
// A frame is the words in little-endian order, their CRC-32, and FLAG. As in RFC 1662, a FLAG or ESCAPE in the data is
// sent as ESCAPE and the byte XOR ESCAPE_MASK. So FLAG always ends a frame, and no timer is needed to resynchronize.

`define FLAG 8'h7E
`define ESCAPE 8'h7D
`define ESCAPE_MASK 8'h20

// The CRC-32 of zlib and Ethernet, a byte a clock, before its final inversion.
module crc32 (
  input wire clock,
  input wire clear,
  input wire enable,
  input wire [7:0] data,
  output reg [31:0] remainder
);
  reg [31:0] next_remainder;
  integer bit_index;
  always @* begin
    next_remainder = remainder ^ {24'b0, data};
    for (bit_index = 0; bit_index < 8; bit_index = bit_index + 1)
      next_remainder = next_remainder >> 1 ^ {32{next_remainder[0]}} & 32'hEDB88320;
  end

  always @(posedge clock) begin
    if (clear) remainder <= ~32'b0;
    else if (enable) remainder <= next_remainder;
  end
endmodule

// Each word is delayed until the next is complete, so that only a frame with a correct CRC ever produces `word_last`.
module frame_decoder (
  input wire clock,
  input wire reset,
  input wire [7:0] byte_data,
  input wire byte_valid,
  output reg [63:0] word_data,
  output reg word_valid,
  output reg word_last,
  input wire word_ready,  // the line cannot be paused, so a word that is not accepted invalidates its frame
  output reg frame_error  // for one clock, at the end of an invalid or empty frame
);
  localparam CRC_RESIDUE = 32'hDEBB20E3;  // the remainder after any data followed by its own CRC

  reg [63:0] shift_register;
  reg [2:0] byte_count;  // modulo 8
  reg is_escaped, is_word_complete, has_word, has_overflowed;
  wire is_flag = byte_valid && byte_data == `FLAG;
  wire is_data = byte_valid && byte_data != `FLAG && byte_data != `ESCAPE;
  wire [7:0] unescaped = is_escaped ? byte_data ^ `ESCAPE_MASK : byte_data;
  wire [31:0] remainder;
  wire is_frame_valid = has_word && byte_count == 4 && remainder == CRC_RESIDUE && !has_overflowed && word_ready;

  crc32 crc (.clock(clock), .clear(reset || is_flag), .enable(is_data), .data(unescaped), .remainder(remainder));

  always @(posedge clock) begin
    if (byte_valid) is_escaped <= byte_data == `ESCAPE;
    if (is_data) {shift_register, byte_count} <= {unescaped, shift_register[63:8], byte_count + 3'd1};
    is_word_complete <= is_data && byte_count == 7;
    if (is_word_complete) {word_data, has_word} <= {shift_register, 1'b1};
    word_valid <= is_data && byte_count == 7 && has_word || is_flag && is_frame_valid;
    word_last <= is_flag;
    frame_error <= is_flag && !is_frame_valid;
    if (word_valid && !word_ready) has_overflowed <= 1;
    if (reset || is_flag) {byte_count, is_escaped, has_word, has_overflowed} <= 0;
    if (reset) {word_valid, frame_error} <= 0;
  end
endmodule

module frame_encoder (
  input wire clock,
  input wire reset,
  input wire abort,  // sends FLAG at once, which truncates the current frame or else is an empty one
  input wire [63:0] word_data,
  input wire word_valid,
  input wire word_last,
  output wire word_ready,
  output wire [7:0] byte_data,
  output wire byte_valid,
  input wire byte_ready
);
  localparam [1:0] DATA = 0, LAST_WORD = 1, CRC = 2, END = 3;

  reg [1:0] phase;
  reg [63:0] shift_register;
  reg [3:0] remaining_bytes;
  reg is_escaped;
  wire [7:0] unescaped = shift_register[7:0];
  wire needs_escape = !is_escaped && (unescaped == `FLAG || unescaped == `ESCAPE);
  wire is_byte_done = byte_ready && remaining_bytes != 0 && !needs_escape;
  wire [31:0] remainder;

  assign word_ready = phase == DATA && remaining_bytes == 0;
  assign byte_valid = phase == END || remaining_bytes != 0;
  assign byte_data = phase == END ? `FLAG : needs_escape ? `ESCAPE : is_escaped ? unescaped ^ `ESCAPE_MASK : unescaped;
  crc32 crc (.clock(clock), .clear(reset || phase == END), .enable(is_byte_done),
             .data(unescaped), .remainder(remainder));

  always @(posedge clock) begin
    if (remaining_bytes != 0) begin
      if (byte_ready) is_escaped <= needs_escape;
      if (is_byte_done) {shift_register, remaining_bytes} <= {shift_register >> 8, remaining_bytes - 4'd1};
    end else case (phase)
      DATA: if (word_valid) {shift_register, remaining_bytes, phase} <= {word_data, 4'd8, word_last ? LAST_WORD : DATA};
      LAST_WORD: {shift_register[31:0], remaining_bytes, phase} <= {~remainder, 4'd4, CRC};
      CRC: phase <= END;
      END: if (byte_ready) phase <= DATA;
    endcase
    if (reset || abort) {remaining_bytes, is_escaped, phase} <= {5'd0, reset ? DATA : END};
  end
endmodule
