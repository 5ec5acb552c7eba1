# Fails when the committed .dsh/skills is not what skills.toml declares.
name: skills

on: pull_request

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      # Set the repository variable DSH_SKILLS_GIT to the address that you install dsh-skills from.
      - run: cargo install --locked --git "$SOURCE"
        env:
          SOURCE: ${{ vars.DSH_SKILLS_GIT }}
      - run: dsh-skills plan --check --locked --diff
