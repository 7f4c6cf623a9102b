// A model of the ECP5's PLL, without its frequency: the testbench drives CLKI at the output's rate.
// The build checks the real frequency, which nextpnr derives from these dividers.
module EHXPLLL #(
  parameter CLKI_DIV = 1, CLKFB_DIV = 1, FEEDBK_PATH = "CLKOP",
  parameter CLKOP_ENABLE = "", CLKOP_DIV = 1, CLKOP_CPHASE = 0, CLKOP_FPHASE = 0,
  parameter CLKOS_ENABLE = "", CLKOS_DIV = 1, CLKOS_CPHASE = 0, CLKOS_FPHASE = 0,
  parameter PLLRST_ENA = "", INTFB_WAKE = "", STDBY_ENABLE = "", DPHASE_SOURCE = "",
  parameter OUTDIVIDER_MUXA = "", OUTDIVIDER_MUXB = "", OUTDIVIDER_MUXC = "", OUTDIVIDER_MUXD = ""
) (
  input wire CLKI, CLKFB, RST, STDBY, PHASESEL0, PHASESEL1, PHASEDIR, PHASESTEP, PHASELOADREG, PLLWAKESYNC, ENCLKOP,
  output wire CLKOP, CLKOS, CLKINTFB, LOCK
);
  reg [6:0] lock_timer = 0;
  always @(posedge CLKI) if (!LOCK) lock_timer <= lock_timer + 1;
  assign {CLKOP, CLKINTFB} = 0;
  assign CLKOS = CLKI;
  assign LOCK = lock_timer[6];
endmodule
