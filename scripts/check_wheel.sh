#!/usr/bin/env bash
# Build the wheel, install it alone in a new venv, and run the demo and the API outside the checkout.
# Usage: scripts/check_wheel.sh PYTHON   (a Python that has `build`)
set -euo pipefail

python=$1
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Build from a copy: a stale build/ or egg-info would hide that a file is missing from the wheel.
mkdir "$scratch/source" "$scratch/home"
for name in trigmine authoring miner sample_logs pyproject.toml README.md; do
  if [ -e "$checkout/$name" ]; then cp -R "$checkout/$name" "$scratch/source"; fi
done
"$python" -m build --quiet --wheel --outdir "$scratch/dist" "$scratch/source"
"$python" -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check "$scratch"/dist/*.whl

cd "$scratch/home"
export HOME=$PWD TRIGMINE_CACHE_DIR=$scratch/cache PATH=$scratch/venv/bin:$PATH
unset PYTHONPATH

diff -r -x __pycache__ "$checkout/sample_logs" "$scratch"/venv/lib/*/site-packages/miner/sample_logs
for package in trigmine authoring miner; do
  test -f "$scratch"/venv/lib/*/site-packages/$package/py.typed
done
trigmine --version
python -m trigmine --version
trigmine demo </dev/null
cd trigmine-demo
trigmine gaps --json | python -c 'import json, sys; assert json.load(sys.stdin)["requests"] > 0'
trigmine gaps --csv --html report.html >report.csv
grep -q task-author report.html
trigmine lint
trigmine test prd-author
trigmine temper check
trigmine temper review task-audit </dev/null
trigmine temper export task-audit --output ../tempered

cd ..
python - <<'PYTHON'
import trigmine

project = trigmine.Project("trigmine-demo", logs=["logs"], skills="skills", semantic=False)
requests = project.requests()
assert {"phrase", "route", "requests"} <= set(requests.columns)
assert 0 < len(project.clusters()) <= len(requests)
assert project.gaps().to_dict()["requests"] > 0
assert project.suggest("task-author", limit=5).to_dict()["skills"][0]["candidates"]["positive"]
assert project.add("task-author", "Split this epic", positive=True).added
assert project.lint().to_dict()["schema"] == 1
assert not project.test("task-author", router=lambda phrase: None).passed

triage = project.triage()
while card := triage.next():
    triage.answer(card, card.route)
triage.write()

sample = project.accuracy(size=100, seed=0)
while card := sample.next():
    sample.answer(card, card.route)
estimate = sample.estimate()
# One sample phrase took two routes, so one of them is wrong whichever is called right.
assert 0 < estimate.low < estimate.error_rate < estimate.high < 0.05
PYTHON
