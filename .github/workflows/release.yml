# The tag goes on a new commit that adds the binaries' checksums, so whoever pins that commit pins the
# binaries too. scripts/action/get depends on the tag and on the assets' names.
name: release

on:
  workflow_dispatch:

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  version:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    permissions:
      contents: read
    outputs:
      rust: ${{ steps.manifest.outputs.rust }}
      tag: ${{ steps.manifest.outputs.tag }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Read the versions from Cargo.toml
        id: manifest
        run: |
          field() { sed -n "s/^$1 = \"\(.*\)\"/\1/p" Cargo.toml | head -n 1; }
          printf 'rust=%s\ntag=v%s\n' "$(field rust-version)" "$(field version)" >>"$GITHUB_OUTPUT"

  build:
    needs: version
    strategy:
      matrix:
        include:
          - {target: x86_64-unknown-linux-musl, runner: ubuntu-24.04}
          - {target: aarch64-unknown-linux-musl, runner: ubuntu-24.04-arm}
          - {target: x86_64-apple-darwin, runner: macos-15-intel}
          - {target: aarch64-apple-darwin, runner: macos-15}
          - {target: x86_64-pc-windows-msvc, runner: windows-2025, suffix: .exe}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    permissions:
      contents: read
    env:
      RUSTUP_TOOLCHAIN: ${{ needs.version.outputs.rust }}
      TARGET: ${{ matrix.target }}
      SUFFIX: ${{ matrix.suffix }}
      ASSET: plangate-${{ matrix.target }}${{ matrix.suffix }}
    steps:
      # The templates are built into the binary, so their line ends must stay as they are.
      - name: Prepare Windows
        if: runner.os == 'Windows'
        run: |
          git config --global core.autocrlf false
          echo AWS_LC_SYS_PREBUILT_NASM=1 >>"$GITHUB_ENV"
      - name: Install musl's C compiler, for ring
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes --no-install-recommends musl-tools
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Build
        run: |
          rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --target "$TARGET" --no-self-update
          cargo build --locked --release --target "$TARGET"
          cp "target/$TARGET/release/plangate$SUFFIX" "$ASSET"
      - name: Require a static binary
        if: runner.os == 'Linux'
        run: |
          headers=$(readelf --program-headers --dynamic "$ASSET")
          if grep -E 'INTERP|\(NEEDED\)' <<<"$headers"; then
            echo "::error::$ASSET is dynamically linked."
            exit 1
          fi
      - name: Smoke-test
        env:
          TAG: ${{ needs.version.outputs.tag }}
        run: |
          "./$ASSET" --version | grep -Fx "plangate ${TAG#v}"
          code=0
          "./$ASSET" check tests/fixtures/plans/lanterns/tofu-1.11.5.json --no-annotations || code=$?
          if [ "$code" != 3 ]; then
            echo "::error::$ASSET exited $code, not 3, on a plan that destroys."
            exit 1
          fi
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: ${{ env.ASSET }}
          path: ${{ env.ASSET }}
          if-no-files-found: error

  publish:
    needs: [version, build]
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      attestations: write # to store the provenance
      contents: write # to push the tag and create the release
      id-token: write # to sign the provenance
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: plangate-*
          merge-multiple: true
      - name: Write the checksums
        run: scripts/action/checksums plangate-* | tee SHA256SUMS
      - uses: actions/attest-build-provenance@4d101475d8b20a2381f78447822ac1eab6504dd8 # v4.2.2
        with:
          subject-path: plangate-*
      - name: Tag a commit with the checksums, and create the release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TAG: ${{ needs.version.outputs.tag }}
        run: |
          gh auth setup-git
          git add SHA256SUMS
          git -c user.name='github-actions[bot]' -c user.email='41898282+github-actions[bot]@users.noreply.github.com' commit --message "Release $TAG"
          git push origin "HEAD:refs/tags/$TAG"
          gh release create "$TAG" --verify-tag --title "$TAG" --generate-notes plangate-* SHA256SUMS
