#!/usr/bin/env bash
# Installs the named agent CLIs, at the versions they were tested with, for `make test-agents`.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: $0 claude|gemini|opencode|codex|copilot..." >&2; exit 2; }

folder=${TRIGMINE_AGENTS_DIR:-$(dirname "$0")/../.agent-clis}
declare -A packages=(
    [claude]=@anthropic-ai/claude-code@2.1.358
    [gemini]=@google/gemini-cli@0.72.0
    [opencode]=opencode-ai@1.19.5
    [codex]=@openai/codex@0.177.3
    [copilot]=@github/copilot@1.0.102
)

fail() { echo "$1" >&2; exit 2; }

need() {
    local program=$1 package=$2
    PATH=$PATH:/usr/sbin:/sbin command -v "$program" >/dev/null && return
    { command -v apt-get >/dev/null && [ "$(id -u)" = 0 ]; } ||
        fail "The agent tests need $program. Install the package $package."
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "$package"
}

command -v npm >/dev/null || fail "The agent tests need Node 20 or newer, with npm."
need rg ripgrep # OpenCode loads skills with it.
need ip iproute2
need tmux tmux

missing=()
for agent; do
    pinned=${packages[$agent]:-}
    [ -n "$pinned" ] || fail "Unknown agent '$agent'. Choose from: ${!packages[*]}."
    grep -qsF "\"version\": \"${pinned##*@}\"" "$folder/node_modules/${pinned%@*}/package.json" ||
        missing+=("$pinned")
done
[ ${#missing[@]} -gt 0 ] || exit 0

mkdir -p "$folder"
cd "$folder"
[ -f package.json ] || echo '{"private": true}' >package.json
# The first two put their binary in place with an install script. The others are optional native
# parts of Gemini CLI, whose scripts download from outside the registry.
npm pkg set --json allowScripts="{\"${packages[claude]}\": true, \"${packages[opencode]}\": true,
    \"@github/keytar\": false, \"node-pty\": false}"
npm install --save-exact --no-package-lock --no-audit --no-fund "${missing[@]}"
