#!/bin/sh
# Links the manifest, applies it, and has every `git pull` apply it again.
set -eu
cd "$(dirname "$0")"
dsh-skills init --link dsh/.dsh/skills.toml
git config core.hooksPath hooks
