#!/bin/sh
# Applies quickstart/skills.toml to a throwaway home, and prints the result.
set -eu
examples=$(cd "$(dirname "$0")" && pwd)
if [ -z "${DSH_SKILLS:-}" ]; then
  cargo build --manifest-path "$examples/../Cargo.toml"
  DSH_SKILLS=${CARGO_TARGET_DIR:-$examples/../target}/debug/dsh-skills
fi
HOME=$(mktemp -d)
trap 'rm -rf "$HOME"' EXIT
unset DSH_HOME DSH_AGENTS_HOME DSH_BUNDLED_SKILL_DIR XDG_CACHE_HOME
"$DSH_SKILLS" -C "$HOME" apply -f "$examples/quickstart/skills.toml"
echo
"$DSH_SKILLS" -C "$HOME" list
