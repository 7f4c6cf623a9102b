// The C simulation: the kernel compiled as it is.
#define PULSEGATE_CSIM
#include "stream.h"

namespace {

using namespace pulsegate;

struct Kernel {
  State state;
  Memories memories;

  // Whether a layer is reading, and the controller has no error to report.
  HW_INLINE bool is_reading() const {
    return state.path.generator.running && !state.path.fault && !(state.work_clocks >> TIME_LIMIT_LOG2 & 1) &&
           !(state.receiver.active && state.request_ended);
  }

  // In the steady state, which is most clocks, the controller, the loader and the reply stream are idle.
  HW_INLINE bool is_steady() const {
    return state.phase == Phase::Work && is_reading() && !is_fetching(state) && !state.output_register.valid &&
           state.layer.per_channel && state.layer.activation < Activation::Sigmoid;
  }
};

struct WholeKernel {
  Kernel& kernel;

  HW_INLINE explicit WholeKernel(Kernel& whole) : kernel(whole) {}

  HW_INLINE bool is_active() const { return !kernel.is_steady(); }

  HW_INLINE Outputs clock(const Inputs& in) { return step(kernel.state, kernel.memories, in); }
};

// Steps only the units that work in the steady state. With a constant kind, the compiler drops the tests of it.
template <Kind LayerKind>
struct SteadyKernel {
  Kernel& kernel;
  Layer layer;

  HW_INLINE explicit SteadyKernel(Kernel& whole) : kernel(whole), layer(whole.state.layer) {
    layer.kind = LayerKind;
    layer.activation = layer.activation == Activation::Relu ? Activation::Relu : Activation::Linear;
    decode_kind(layer);
  }

  HW_INLINE bool is_active() const { return kernel.is_reading(); }

  HW_INLINE Outputs clock(const Inputs& in) {
    State& s = kernel.state;
    const bool receiving = s.receiver.active;
    const bool accepted = receiving && s.input_register.valid && !(get_result_tag(s.path, layer) & VALID);
    const Outputs out{Beat{s.output_register.data, false, s.output_register.last}, !s.input_register.valid || accepted};
    step(s.path, kernel.memories, layer, false, s.receiver.readable);
    step(s.receiver, accepted, s.input_register.data, s.path.write);
    step_input(s, accepted, false, in.request);
    s.work_clocks += !receiving;
    s.cycles++;
    return out;
  }
};

#if defined(__x86_64__)
// The same code again with vector instructions, so that one build suits every x86 processor.
template <class Device>
__attribute__((target("avx2,bmi2"), flatten)) void drive_with_avx2(Kernel& kernel, Transfer& transfer) {
  Device device(kernel);
  drive_streams(device, transfer);
}
#endif

// Not inlined: in one function, GCC would take some of these loops for cold, and not vectorize them.
template <class Device>
__attribute__((noinline)) void drive_device(Kernel& kernel, Transfer& transfer) {
#if defined(__x86_64__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2"))
    return drive_with_avx2<Device>(kernel, transfer);
#endif
  Device device(kernel);
  drive_streams(device, transfer);
}

}  // namespace

void* pulsegate_open() { return new Kernel(); }

void pulsegate_close(void* kernel) { delete static_cast<Kernel*>(kernel); }

void pulsegate_reset(void* kernel) {
  WholeKernel device(*static_cast<Kernel*>(kernel));
  reset(device);
}

void pulsegate_transfer(void* simulator, Transfer* transfer) {
  Kernel& kernel = *static_cast<Kernel*>(simulator);
  while (!is_finished(*transfer)) {
    const Kind kind = kernel.state.layer.kind;
    const auto drive = !kernel.is_steady()  ? drive_device<WholeKernel>
                       : kind == Kind::Lstm ? drive_device<SteadyKernel<Kind::Lstm>>
                       : kind == Kind::Gru  ? drive_device<SteadyKernel<Kind::Gru>>
                                            : drive_device<SteadyKernel<Kind::Conv>>;
    drive(kernel, *transfer);
  }
}
