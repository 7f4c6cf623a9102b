#!/bin/sh
# Installs pulsegate and its overlay on a PYNQ board. It needs no network, and compiles only the kernel's C simulation.
set -eu
cd "$(dirname "$0")"

python3 -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec("pynq"))' || {
    echo "This python3 is not PYNQ's: run 'sudo -i' first." >&2
    exit 1
}

work_directory=$(mktemp -d)
trap 'rm -rf "$work_directory"' EXIT
export PIP_NO_INDEX=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1

# The newer setuptools is used for this build only, and does not replace the image's.
python3 -m pip install --quiet --no-deps --target "$work_directory/tools" wheels/setuptools-*.whl wheels/packaging-*.whl
echo "Compiling the C simulation, which can take a few minutes on a board."
PYTHONPATH="$work_directory/tools" python3 -m pip wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work_directory" pulsegate-*.tar.gz

python3 -m pip install --quiet --no-deps --force-reinstall "$work_directory"/pulsegate-*.whl
# NumPy, SciPy and cffi have to be the image's: with no index, pip fails rather than builds one.
python3 -m pip install --quiet --find-links wheels pulsegate

bitfile=$(PULSEGATE_OVERLAY= python3 -c 'from pulsegate.engine.backends.pynq import get_overlay_path; print(get_overlay_path())')
install -D --mode=644 --target-directory="$(dirname "$bitfile")" pulsegate.bit pulsegate.hwh
echo "Installed. Next: pulsegate doctor"
