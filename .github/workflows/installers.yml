name: Installers

on:
  workflow_dispatch:
    inputs:
      flavour:
        description: The CUDA flavour needs a runner with about 30 GB of free disk.
        type: choice
        options: [cpu, cuda]
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  FLAVOUR: ${{ inputs.flavour || 'cpu' }}

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, windows-2025, macos-26]
        exclude:
          - os: ${{ inputs.flavour == 'cuda' && 'macos-26' || '' }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: mamba-org/setup-micromamba@v3
        if: runner.os == 'Linux'
        with:
          init-shell: none

      - name: Install Qt's system libraries
        if: runner.os == 'Linux'
        working-directory: packaging
        run: sudo python3 -B -c "import bootstrap; bootstrap.install_system_libraries()"
      - name: Build and pack
        shell: bash
        run: python packaging/build.py --flavour "$FLAVOUR"

      - name: Install the .deb and try it
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install --yes xvfb ./dist/*.deb
          xvfb-run fundusdesk doctor
      - name: Run the installer and try it
        if: runner.os == 'Windows'
        shell: pwsh
        run: |
          $setup = (Get-Item dist\*.exe).FullName
          Start-Process $setup -ArgumentList '/VERYSILENT', '/SUPPRESSMSGBOXES' -Wait
          $app = "$env:LOCALAPPDATA\Programs\FundusDesk"
          & "$app\fundusdesk.exe" doctor
          if ($LASTEXITCODE) { exit $LASTEXITCODE }
          exit (Start-Process "$app\fundusdesk-window.exe" -ArgumentList doctor -Wait -PassThru).ExitCode
      - name: Mount the disk image and try it
        if: runner.os == 'macOS'
        run: |
          hdiutil attach dist/*.dmg -mountpoint "$RUNNER_TEMP/image"
          "$RUNNER_TEMP/image/FundusDesk.app/Contents/MacOS/fundusdesk" doctor

      - uses: actions/upload-artifact@v7
        with:
          name: FundusDesk-${{ env.FLAVOUR }}-${{ runner.os }}
          path: dist/
          compression-level: 0
