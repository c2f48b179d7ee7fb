#!/usr/bin/env bash
# Runs COMMAND where the agent CLIs can reach a scripted model and nothing else: a network
# namespace with only loopback, a cleared environment and a temporary home. Linux only.
set -euo pipefail
[ $# -gt 0 ] || { echo "usage: $0 COMMAND..." >&2; exit 2; }

repo=$(cd "$(dirname "$0")/.." && pwd)
agents=$(realpath -m "${TRIGMINE_AGENTS_DIR:-$repo/.agent-clis}")
venv=$(realpath -m "${VENV:-$repo/.venv}")
if [ ! -d "$agents/node_modules/.bin" ]; then
    echo "No agent CLIs in $agents. Run scripts/install_agents.sh, or set TRIGMINE_AGENTS_DIR." >&2
    exit 2
fi

sandbox=$(mktemp -d)
trap 'rm -rf "$sandbox"' EXIT
mkdir "$sandbox"/{bin,home,tmp}

# Links, not /usr/bin itself, so that no agent CLI installed on the system can be picked up.
for tool in node rg ip git tmux bash sh env cat ls touch mkdir rm cp mv ln chmod sed awk grep \
    find head tail cut tr sort wc diff tee xargs sleep timeout date ps pgrep uname which id \
    dirname basename readlink mktemp stty true false; do
    if path=$(PATH=$PATH:/usr/sbin:/sbin type -P "$tool"); then ln -s "$path" "$sandbox/bin/"; fi
done

namespaces=(--net)
[ "$(id -u)" = 0 ] || namespaces+=(--map-root-user)
unshare "${namespaces[@]}" env -i \
    AGENT_SANDBOX="$sandbox" HOME="$sandbox/home" TMPDIR="$sandbox/tmp" \
    PATH="$agents/node_modules/.bin:$venv/bin:$sandbox/bin" \
    LANG=C.UTF-8 TERM=xterm-256color SHELL="$sandbox/bin/bash" PYTHONPATH="$repo" \
    sh -c 'ip link set lo up && exec python -P -m tests.agents.sandbox "$@"' sh "$@"
