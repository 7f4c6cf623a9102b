// Loads the model and runs the golden vectors, with random stalls on both streams. Run it in this directory.
module testbench;
  `include "golden.vh"
  localparam TIMEOUT_CLOCKS = 1 << 24;

  // A Load request and a Run request, and their replies.
  reg [63:0] requests [0:LOAD_WORDS + REQUEST_WORDS - 1];
  reg [63:0] replies [0:REPLY_WORDS];
  initial begin
    $readmemh("load.hex", requests, 0, LOAD_WORDS - 1);
    $readmemh("golden_request.hex", requests, LOAD_WORDS, LOAD_WORDS + REQUEST_WORDS - 1);
    $readmemh("golden_reply.hex", replies, 1, REPLY_WORDS);
    replies[0] = replies[REPLY_WORDS];
  end

  reg aclk = 0, request_valid = 0, reply_ready = 0;
  integer clock = 0, sent = 0, received = 0;
  always #5 aclk = !aclk;

  wire request_ready, reply_valid, reply_last;
  wire [63:0] reply;
  wire request_moves = request_valid && request_ready;
  pulsegate_engine engine (
    .aclk(aclk), .aresetn(clock > 1),
    .s_axis_tdata(requests[sent]), .s_axis_tvalid(request_valid), .s_axis_tready(request_ready),
    .s_axis_tlast(sent == LOAD_WORDS - 1 || sent == LOAD_WORDS + REQUEST_WORDS - 1),
    .m_axis_tdata(reply), .m_axis_tkeep(), .m_axis_tvalid(reply_valid), .m_axis_tready(reply_ready),
    .m_axis_tlast(reply_last)
  );

  // The upper half of a status word counts cycles, which the stalls change.
  wire is_status = received == 0 || received == REPLY_WORDS;
  wire [63:0] actual = is_status ? {32'b0, reply[31:0]} : reply;

  always @(posedge aclk) begin
    clock <= clock + 1;
    if (clock == TIMEOUT_CLOCKS) $fatal(1, "FAIL: %0d reply words within %0d clocks", received, clock);
    if (request_moves) sent <= sent + 1;
    if (request_moves || !request_valid)
      request_valid <= clock > 1 && sent + request_moves < LOAD_WORDS + REQUEST_WORDS && ($random & 3) != 0;
    reply_ready <= ($random & 3) != 0;
    if (reply_valid && reply_ready) begin
      if (actual !== replies[received] || reply_last !== is_status)
        $fatal(1, "FAIL: reply word %0d: expected %h, got %h with TLAST %b", received, replies[received], actual, reply_last);
      received <= received + 1;
      if (received == REPLY_WORDS) begin
        $display("PASS: %0d reply words", received + 1);
        $finish;
      end
    end
  end
endmodule
