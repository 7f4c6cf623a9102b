// A Yosys techmap that builds each lane's multiplier, a signed 8-bit weight by a signed input, from carry chains.
// Yosys's own mapping takes twice the LUTs, because it cannot merge a partial product's AND gates into an adder.
(* techmap_celltype = "$mul" *)
module lane_multiplier #(
  parameter A_SIGNED = 1, B_SIGNED = 1, A_WIDTH = 8, B_WIDTH = 16, Y_WIDTH = 24
) (
  input [A_WIDTH-1:0] A,
  input signed [B_WIDTH-1:0] B,
  output [Y_WIDTH-1:0] Y
);
  wire _TECHMAP_FAIL_ = !A_SIGNED || !B_SIGNED || A_WIDTH != 8 || B_WIDTH % 2;

  localparam WIDTH = B_WIDTH + 2;  // of B times two bits of A
  localparam [15:0] PROPAGATE = 16'h7888;  // (A & B) ^ (C & D) of a CCU2C's pins. With C and D low it is the generate term.
  wire [WIDTH-1:0] single = B, double = single << 1;

  genvar pair, i;
  for (pair = 0; pair < 4; pair = pair + 1) begin : pairs
    // A's top bit has a negative weight, and -x is ~x + 1.
    wire [WIDTH-1:0] upper = pair == 3 ? ~double : double, product;
    wire [WIDTH/2:0] carry;
    assign carry[0] = pair == 3 && A[7];
    for (i = 0; i < WIDTH; i = i + 2) begin : slices
      CCU2C #(.INIT0(PROPAGATE), .INIT1(PROPAGATE), .INJECT1_0("NO"), .INJECT1_1("NO")) adder (
        .A0(single[i]), .B0(A[2*pair]), .C0(upper[i]), .D0(A[2*pair+1]), .S0(product[i]),
        .A1(single[i+1]), .B1(A[2*pair]), .C1(upper[i+1]), .D1(A[2*pair+1]), .S1(product[i+1]),
        .CIN(carry[i/2]), .COUT(carry[i/2+1])
      );
    end
  end

  // Low bits bypass each adder, which also keeps Yosys from merging the three into a larger carry-save tree.
  wire [WIDTH-1:0] low_sum = $signed(pairs[0].product[WIDTH-1:2]) + $signed(pairs[1].product);
  wire [WIDTH-1:0] high_sum = $signed(pairs[2].product[WIDTH-1:2]) + $signed(pairs[3].product);
  wire [WIDTH+1:0] sum = $signed(low_sum[WIDTH-1:2]) + $signed({high_sum, pairs[2].product[1:0]});
  assign Y = $signed({sum, low_sum[1:0], pairs[0].product[1:0]});
endmodule
