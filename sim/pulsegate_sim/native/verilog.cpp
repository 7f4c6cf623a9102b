// The engine's Verilog, or a netlist synthesized from it, behind the same interface as the C simulation.
#include "Vpulsegate_engine.h"
#include "stream.h"

namespace {

struct Verilog {
  VerilatedContext context;
  Vpulsegate_engine engine{&context};

  bool is_active() const { return true; }

  pulsegate::Outputs clock(const pulsegate::Inputs& in) {
    engine.aresetn = !in.reset;
    engine.s_axis_tdata = in.request.data;
    engine.s_axis_tvalid = in.request.valid;
    engine.s_axis_tlast = in.request.last;
    engine.m_axis_tready = in.reply_ready;
    engine.aclk = 0;
    engine.eval();
    const pulsegate::Outputs out{{engine.m_axis_tdata, engine.m_axis_tvalid != 0, engine.m_axis_tlast != 0},
                                 engine.s_axis_tready != 0};
    engine.aclk = 1;
    engine.eval();
    return out;
  }
};

}  // namespace

void* pulsegate_open() { return new Verilog(); }

void pulsegate_close(void* verilog) { delete static_cast<Verilog*>(verilog); }

void pulsegate_reset(void* verilog) { reset(*static_cast<Verilog*>(verilog)); }

void pulsegate_transfer(void* verilog, Transfer* transfer) {
  drive_streams(*static_cast<Verilog*>(verilog), *transfer);
}
