"""Print each speed target's ratio."""

import argparse
from importlib import import_module

from tools.isolation import isolate

PARTS = ("startup", "fake", "lessons", "storage", "doctor", "recall", "capstone", "service")

parser = argparse.ArgumentParser(prog="python -m tools.benchmark", description=__doc__)
parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
parts = parser.parse_args().parts or PARTS
if not set(parts) <= set(PARTS):
    parser.error(f"choose from {', '.join(PARTS)}")
isolate()
for part in parts:
    import_module(f"tools.benchmark.{part}").run()
