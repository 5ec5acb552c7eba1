#!/bin/sh
# The manifest stays in chezmoi's source folder, so that commands which edit it edit the versioned file.
exec dsh-skills init --link "$CHEZMOI_SOURCE_DIR/dsh/.dsh/skills.toml"
