#!/usr/bin/env bash
# Build the wheel, install it alone in a new venv, and run the demo outside the checkout.
# Usage: scripts/check_wheel.sh PYTHON   (a Python that has `build`)
set -euo pipefail

python=$1
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# From a copy: a stale build/ or egg-info in the checkout would hide a file left out of the wheel.
mkdir "$scratch/source" "$scratch/home"
for name in authoring miner sample_logs pyproject.toml README.md; do
  if [ -e "$checkout/$name" ]; then cp -R "$checkout/$name" "$scratch/source"; fi
done
"$python" -m build --quiet --wheel --outdir "$scratch/dist" "$scratch/source"
"$python" -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check "$scratch"/dist/*.whl

cd "$scratch/home"
export HOME=$PWD TRIGMINE_CACHE_DIR=$scratch/cache PATH=$scratch/venv/bin:$PATH
unset PYTHONPATH

diff -r -x __pycache__ "$checkout/sample_logs" "$scratch"/venv/lib/*/site-packages/miner/sample_logs
trigmine --version
trigmine demo </dev/null
cd trigmine-demo
trigmine gaps --json | python -c 'import json, sys; assert json.load(sys.stdin)["requests"] > 0'
trigmine gaps --csv --html report.html >report.csv
grep -q task-author report.html
trigmine lint
trigmine test prd-author
