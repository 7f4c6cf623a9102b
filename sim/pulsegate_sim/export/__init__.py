"""`pulsegate export --engine`: what another FPGA design needs to run one model without Python."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from pulsegate.core.errors import wrap_errors
from pulsegate.diagnostics.selftest import create_test_inputs
from pulsegate.engine import protocol, reference
from pulsegate.engine.assemble import Image, Slot, assemble_network
from pulsegate.engine.layers import Input
from pulsegate.engine.network import Network, Output
from pulsegate.engine.protocol import QUAD, WORD, Request, Sizes, Words
from pulsegate.engine.runtime import pack_windows
from pulsegate.models.model import Model
from pulsegate_sim.rtl import BUILD_FLAGS, generate_verilog

STATIC_DIRECTORY = Path(__file__).parent / "static"
BUILD_SIZES = {"default": Sizes(), "small": protocol.SMALL_SIZES}
_NOTICE = "// Written by `pulsegate export --engine`.\n"


def export_engine(model: Model, directory: Path, build: str) -> None:
    """Writes the files into a new or empty directory. A failure leaves none of them."""
    network = model.network
    image = assemble_network(network, BUILD_SIZES[build])
    files = {
        **{path.name: path.read_text() for path in STATIC_DIRECTORY.iterdir()},
        "pulsegate_engine.v": generate_verilog(BUILD_FLAGS[build]),
        **_generate_model_sources(network, image, BUILD_SIZES[build], model.classes),
        **_generate_golden_vectors(network, image),
    }
    with wrap_errors(str(directory), "cannot be written"):
        directory.mkdir(parents=True, exist_ok=True)
        try:
            for name, text in files.items():
                (directory / name).write_text(text)
        except BaseException:
            for name in files:
                (directory / name).unlink(missing_ok=True)
            raise


def _generate_model_sources(network: Network, image: Image, sizes: Sizes, classes: Sequence[str]) -> dict[str, str]:
    program = image.whole
    constants = {
        "VERSION": sizes.version,
        "TAPS": sizes.taps,
        "GROUP": sizes.group,
        "LOAD_WORDS": len(image.load),
        "INPUT_WORDS": program.request_words,
        "OUTPUT_WORDS": program.reply_words,
        "INPUT_COUNT": len(program.inputs),
        "OUTPUT_COUNT": len(program.outputs),
    }
    return {
        "pulsegate_model.h": f"""{_NOTICE}#ifndef PULSEGATE_MODEL_H
#define PULSEGATE_MODEL_H
#include <stdint.h>

{_join_lines(f"#define PULSEGATE_{name} {value}" for name, value in constants.items())}
#define PULSEGATE_INPUT_VALUES ({QUAD} * PULSEGATE_INPUT_WORDS)
#define PULSEGATE_OUTPUT_VALUES ({QUAD} * PULSEGATE_OUTPUT_WORDS)

// A tensor in a window's inputs or outputs. Its real values are integer * scale + offset[channel].
typedef struct {{
  const char* name;
  uint32_t start;  // the index of its first value
  uint32_t steps, channels;
  double scale;
  const double* offset;  // null if there is none
}} pulsegate_tensor;

extern const pulsegate_tensor pulsegate_inputs[PULSEGATE_INPUT_COUNT];
extern const pulsegate_tensor pulsegate_outputs[PULSEGATE_OUTPUT_COUNT];
extern const char* const pulsegate_classes[];  // of the output "logits", if the model names them; ends with null
extern const uint64_t pulsegate_load_stream[PULSEGATE_LOAD_WORDS];

#endif
""",
        "pulsegate_model.c": f"""{_NOTICE}#include "pulsegate_model.h"

{_format_tensors("pulsegate_inputs", program.inputs, network.inputs)}
{_format_tensors("pulsegate_outputs", program.outputs, network.outputs)}
const char* const pulsegate_classes[] = {{{", ".join([*map(_format_string, classes), "0"])}}};

const uint64_t pulsegate_load_stream[PULSEGATE_LOAD_WORDS] = {{
{_format_rows([f"0x{word:016x}u" for word in image.load.tolist()], 5)}
}};
""",
        "load.hex": _format_words(image.load),
    }


def _generate_golden_vectors(network: Network, image: Image) -> dict[str, str]:
    """Windows with the reference's outputs: as one Run request with its reply, and as C arrays."""
    program, inputs = image.whole, create_test_inputs(network)
    windows = pack_windows(program.inputs, inputs)
    outputs = pack_windows(program.outputs, reference.run(network, inputs))
    header = protocol.encode_header(Request.RUN, program.start_word, len(windows) - 1)
    checksums = protocol.compute_checksum(outputs.ravel()) << 32 | protocol.compute_checksum(windows.ravel())
    request = np.concatenate([np.array([header], WORD), windows.ravel()])
    reply = np.concatenate([outputs.ravel(), np.array([checksums, protocol.STATUS_MARK << 8], WORD)])
    counts = {"LOAD_WORDS": len(image.load), "REQUEST_WORDS": len(request), "REPLY_WORDS": len(reply)}
    arrays = (
        f"static const int16_t pulsegate_golden_{role}s[PULSEGATE_GOLDEN_WINDOWS * PULSEGATE_{role.upper()}_VALUES] = "
        f"{{\n{_format_rows(list(map(str, words.view('<i2').ravel().tolist())), 14)}\n}};"
        for role, words in (("input", windows), ("output", outputs))
    )
    return {
        "golden_request.hex": _format_words(request),
        "golden_reply.hex": _format_words(reply),
        "golden.vh": _NOTICE + "".join(f"localparam {name} = {count};\n" for name, count in counts.items()),
        "golden.h": f"{_NOTICE}#define PULSEGATE_GOLDEN_WINDOWS {len(windows)}\n{_join_lines(arrays)}\n",
    }


def _format_tensors(array_name: str, slots: Sequence[Slot], ports: Mapping[str, Input | Output]) -> str:
    rows = []
    for slot in slots:
        port = ports[slot.name]
        offset = f"(const double[]){{{', '.join(map(repr, port.offset))}}}" if port.offset else "0"
        steps, channels = slot.shape
        rows.append(
            f"  {{{_format_string(slot.name)}, {slot.start}, {steps}, {channels}, {float(port.scale)!r}, {offset}}},"
        )
    return f"const pulsegate_tensor {array_name}[] = {{\n{_join_lines(rows)}\n}};"


def _format_string(text: str) -> str:
    """A C literal. Names come from the model file, so all but plain characters are escaped."""
    characters = (chr(byte) for byte in text.encode(errors="replace"))
    return (
        '"' + "".join(c if c.isascii() and (c.isalnum() or c in " _-") else f"\\{ord(c):03o}" for c in characters) + '"'
    )


def _format_rows(values: Sequence[str], row_length: int) -> str:
    starts = range(0, len(values), row_length)
    return _join_lines(f"  {', '.join(values[start : start + row_length])}," for start in starts)


def _format_words(words: Words) -> str:
    return "".join(f"{word:016x}\n" for word in words.tolist())


def _join_lines(lines: Iterable[str]) -> str:
    return "\n".join(lines)
