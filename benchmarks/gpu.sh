#!/usr/bin/env bash
# The GPU tests and the benchmarks that use a device. Offline: weights that are not cached are random.
# It needs the development install and spaCy's tagger, both of which `make test` leaves in .venv.
set -euo pipefail
cd "$(dirname "$0")/.."
export PATH="$PWD/.venv/bin:$PATH" HF_HUB_OFFLINE=1 VIDCAP_REQUIRE_GPU=1
python -m pytest -m gpu
python -m benchmarks.speed . caption extract captioner align
