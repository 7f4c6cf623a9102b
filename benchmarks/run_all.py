"""Run every benchmark in turn, as `make bench` does. With --quick, the largest sizes are left out."""

import subprocess
import sys
from pathlib import Path

from timing import get_data_directory

HERE = Path(__file__).parent
BENCHMARKS = ("emd", "kernel", "features", "validation", "command", "reading", "live", "scale")


def main() -> None:
    get_data_directory()
    failed = []
    for name in BENCHMARKS:
        print(f"## benchmarks/{name}.py\n", flush=True)
        if subprocess.run([sys.executable, HERE / f"{name}.py", *sys.argv[1:]], check=False).returncode:
            failed.append(name)
        print()
    if failed:
        sys.exit(f"These benchmarks failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
