name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      matrix:
        include:
          - { os: ubuntu-24.04, platform: linux-x64 }
          - { os: ubuntu-24.04-arm, platform: linux-arm64 }
          - { os: macos-15, platform: darwin-arm64 }
          - { os: macos-15-intel, platform: darwin-x64 }
          - { os: windows-2025, platform: win32-x64 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - run: rustup toolchain install 1.95.0 --profile minimal && rustup default 1.95.0
      - run: packaging/pack
      - name: Try the packages as a user gets them
        run: |
          version=${GITHUB_REF_NAME#v}
          mkdir trial && cd trial && echo '{}' > package.json
          npm install --ignore-scripts "../target/npm/dsh-skills-$version.tgz" \
            "../target/npm/dsh-skills-${{ matrix.platform }}-$version.tgz"
          export DSH_HOME=$RUNNER_TEMP/dsh
          npx --no dsh-skills apply -f ../examples/quickstart/skills.toml
          npx --no dsh-skills show review
      - name: Try the program on glibc 2.28
        if: runner.os == 'Linux'
        run: docker run --rm -v "$PWD/target/programs/${{ matrix.platform }}:/program" almalinux:8 /program/dsh-skills list
      - uses: actions/upload-artifact@v5
        with:
          name: ${{ matrix.platform }}
          path: target/programs/${{ matrix.platform }}

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: actions/download-artifact@v6
        with:
          path: target/programs
      - run: packaging/pack --no-build
      - name: Publish the platforms' packages, and then the one that depends on them
        working-directory: target/npm
        run: |
          npm config set "$(npm config get registry | sed 's/^https://'):_authToken" "$NPM_TOKEN"
          for tarball in dsh-skills-{linux,darwin,win32}-*.tgz "dsh-skills-${GITHUB_REF_NAME#v}.tgz"; do
            npm publish "./$tarball"
          done
        env:
          NPM_TOKEN: ${{ secrets.NPM_TOKEN }}
      - name: Attach them to the release
        working-directory: target/npm
        run: |
          sha256sum -- *.tgz > SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --generate-notes -- *.tgz SHA256SUMS
        env:
          GH_TOKEN: ${{ github.token }}
