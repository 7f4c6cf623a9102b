"""What is installed, what is missing and how to get it, and a self-test of each backend."""

import platform
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from typing import Literal

from pulsegate.core.errors import PulsegateError
from pulsegate.core.extras import format_install_command
from pulsegate.diagnostics.selftest import check_engine
from pulsegate.engine import default_backend, list_backends, open_engine
from pulsegate.features.quality import OK
from pulsegate.prediction import predict
from pulsegate.synthetic import synthetic_recording

VENDOR_TOOLS = {"vivado": "`make bitstream`", "vitis_hls": "`make bitstream HLS=vitis`"}


@dataclass(frozen=True)
class Finding:
    component: str
    verdict: Literal["ok", "missing", "FAILED"]  # "missing" is for optional parts
    detail: str

    def __str__(self) -> str:
        return f"{self.verdict:<8} {self.component:<16} {self.detail}"


def examine(backend: str | None = None) -> Iterator[Finding]:
    """Check everything. The named backend, or else this machine's default one, has to work."""
    required_backend = backend or default_backend()
    versions = ", ".join(f"{name} {metadata.version(name)}" for name in ("pulsegate", "numpy", "scipy"))
    yield Finding("python", "ok", f"{platform.python_version()} on {platform.machine()}; {versions}")
    yield from _check_extras()
    for tool, make_target in VENDOR_TOOLS.items():
        path = shutil.which(tool)
        yield Finding(
            tool, "ok" if path else "missing", path or f"only {make_target} needs it, from AMD's 2024.1 release"
        )
    for name in sorted({required_backend, *list_backends()}):
        yield _check_backend(name, is_required=name == required_backend)
    yield _check_prediction(required_backend)


def _check_extras() -> Iterator[Finding]:
    packages: dict[str, list[str]] = {}
    for requirement in metadata.requires("pulsegate") or []:
        if match := re.fullmatch(r"([\w.-]+)(?:\[(.*)\])?.*extra == .(\w+).", requirement):
            package, other_extras, extra = match.groups()
            packages.setdefault(extra, []).extend(other_extras.split(",") if package == "pulsegate" else [package])

    def list_missing_packages(extra: str) -> list[str]:
        """The packages of `extra` that are not installed, including those of the extras that it requires."""
        missing = []
        for name in packages[extra]:
            if name in packages and name != extra:
                missing += list_missing_packages(name)
            elif not any(metadata.distributions(name=name)):
                missing.append(name)
        return missing

    for extra in sorted(packages.keys() - {"dev"}):
        if missing := list_missing_packages(extra):
            yield Finding(f"extra {extra}", "missing", f"lacks {missing[0]}: {format_install_command(extra)}")
        else:
            yield Finding(f"extra {extra}", "ok", "installed")


def _check_backend(backend: str, is_required: bool) -> Finding:
    component = f"backend {backend}"
    try:
        engine = open_engine(backend)
    except PulsegateError as error:
        return Finding(component, "FAILED" if is_required else "missing", str(error))
    except Exception as error:  # a broken installation is a finding too
        return Finding(component, "FAILED", repr(error))
    try:
        with engine:
            value_count = check_engine(engine)
    except PulsegateError as error:
        return Finding(component, "FAILED", str(error))
    sizes = engine.sizes
    return Finding(
        component, "ok", f"engine version {sizes.version}, {sizes.lanes} lanes; {value_count} known values match"
    )


def _check_prediction(backend: str) -> Finding:
    try:
        rows = predict(synthetic_recording(120)[0], backend=backend)
    except PulsegateError as error:
        return Finding("predict", "FAILED", str(error))
    usable_count = sum(row["quality"] == OK for row in rows)
    detail = f"{usable_count} of {len(rows)} windows of a synthetic recording got a state on {backend}"
    return Finding("predict", "ok" if usable_count == len(rows) else "FAILED", detail)
