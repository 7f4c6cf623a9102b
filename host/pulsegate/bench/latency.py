"""Time each stage of one window's inference, and count the engine's cycles."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from pulsegate.bench.workload import Inference, build_inference, build_input_window, hold_rest_inputs
from pulsegate.core.stages import collect_stage_times
from pulsegate.engine import SERIAL_PREFIX, is_hardware_backend, open_engine
from pulsegate.engine.backends.pynq import design as pynq_design
from pulsegate.engine.backends.serial import design as serial_design
from pulsegate.engine.runtime import Engine, Profile
from pulsegate.models.model import Model

STAGES = ("windows", "emd", "features", "transfer", "kernel")
WARM_UP_WINDOWS = 5


def get_clock_mhz(backend: str) -> int:
    """The engine's clock. The simulators model the PYNQ design."""
    return (serial_design if backend.startswith(SERIAL_PREFIX) else pynq_design).CLOCK_MHZ


@dataclass(frozen=True)
class LatencyResult:
    backend: str
    times_us: dict[str, np.ndarray]  # of each window, by stage, and in `total`
    all_inputs: Profile  # with all inputs sent: for a Siamese network, the pair
    against_rest: Profile | None

    @property
    def kernel_time(self) -> str:
        """Where the kernel's time comes from."""
        if is_hardware_backend(self.backend):
            return f"the FPGA's own cycle counter at {get_clock_mhz(self.backend)} MHz"
        return "this machine's time to simulate it, not an FPGA's"

    def compute_statistics(self) -> dict[str, dict[str, float]]:
        return {
            stage: {
                "median_us": float(np.median(times)),
                "p99_us": float(np.percentile(times, 99)),
                "worst_us": float(times.max()),
            }
            for stage, times in self.times_us.items()
        }

    def to_json(self) -> dict[str, Any]:
        return {
            "backend": self.backend,
            "windows": len(self.times_us["total"]),
            "stages": self.compute_statistics(),
            "kernel_time": self.kernel_time,
            "clock_mhz": get_clock_mhz(self.backend),
            **asdict(self.all_inputs),
            "against_rest": asdict(self.against_rest) if self.against_rest else None,
        }


def measure_latency(
    model: Model, backend: str | None = None, windows: int = 300, engine_only: bool = False
) -> LatencyResult:
    network = model.network
    with open_engine(backend) as engine:
        times_us = _time_stages(build_inference(model, engine, engine_only), engine, windows)
        engine.load_network(network)
        all_inputs = engine.profile_window(build_input_window(model))
        window_inputs = hold_rest_inputs(model, engine)
        against_rest = engine.profile_window(window_inputs) if len(window_inputs) < len(network.inputs) else None
        return LatencyResult(engine.name, times_us, all_inputs, against_rest)


def _time_stages(run_inference: Inference, engine: Engine, windows: int) -> dict[str, np.ndarray]:
    times_s = np.empty((WARM_UP_WINDOWS + windows, len(STAGES)))
    for row in times_s:
        with collect_stage_times() as seconds:
            run_inference()
        if is_hardware_backend(engine.name):  # the cycle count gives the kernel's fraction of the host's wait
            seconds["kernel"] = engine.last_cycles / (get_clock_mhz(engine.name) * 1e6)
            seconds["transfer"] -= seconds["kernel"]
        row[:] = [seconds[stage] for stage in STAGES]
    times_us = times_s[WARM_UP_WINDOWS:] * 1e6
    return dict(zip(STAGES, times_us.T, strict=True)) | {"total": times_us.sum(axis=1)}
