"""The folder around Trio/ that oref-validator is built in, with our stand-in as its source."""

import shlex
import sys
from pathlib import Path

from support.project import STAND_INS, write_files

BUILD = f"""#!/bin/sh
set -e
cd "$(dirname "$0")"
if [ -n "$SCRATCH" ]; then echo built >> "$SCRATCH/builds"; fi
mkdir -p .build/release
cp Trio/oref.py .build/release/oref.py
binary=.build/release/oref-validator
printf '#!%s -S\\n' {shlex.quote(sys.executable)} | cat - Sources/oref_validator.py > $binary
chmod +x $binary
"""


def lay_out_harness(folder: Path) -> None:
    source = (STAND_INS / "oref_validator.py").read_bytes()
    write_files(folder, {"build.sh": BUILD, "Sources/oref_validator.py": source})
