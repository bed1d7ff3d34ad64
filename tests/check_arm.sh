#!/usr/bin/env bash
# `make test-arm`: the core is cross-compiled for aarch64, and runs under qemu-user with conda-forge's Python.
# It must write the same bytes as this machine's build does, and pass the core's tests.
set -euo pipefail
cd "$(dirname "$0")/.."
python=${PYTHON:-python3}
compiler=aarch64-linux-gnu-g++
arm=$PWD/build/arm
pip() { "$python" -m pip --quiet --disable-pip-version-check "$@"; }

for program in "$compiler" qemu-aarch64 micromamba; do
  command -v "$program" > /dev/null || { echo "$program is missing: see test-arm in the Makefile" >&2; exit 1; }
done
macros=$("$compiler" -std=c++17 -Ipipeline/native -E -dM -x c++ pipeline/native/base/lanes.h)
grep -q '^#define TOK_NEON ' <<< "$macros" || { echo "lanes.h does not choose NEON" >&2; exit 1; }

# The Arm Python has the version of this one, so that this one's pip can build and choose wheels for it.
version=$("$python" -c 'import sysconfig; print(sysconfig.get_python_version())')
rm -rf "$arm"
micromamba create -qy -p "$arm" --platform linux-aarch64 -c conda-forge "python=$version"
# -0 makes this script sys.executable, so that the processes that Python starts are emulated too.
cat > "$arm/bin/emulated" << END
#!/bin/sh
exec qemu-aarch64 -L /usr/aarch64-linux-gnu -0 "\$0" "$arm/bin/python$version" "\$@"
END
chmod +x "$arm/bin/emulated"

# The build would otherwise fetch these for Arm, if this machine has none.
pip install --target "$arm/tools" cmake ninja
PATH=$arm/tools/cmake/data/bin:$arm/tools/bin:$PATH

suffix=$("$arm/bin/emulated" -c 'import sysconfig; print(sysconfig.get_config_var("EXT_SUFFIX"))')
CXX=$compiler _PYTHON_HOST_PLATFORM=linux-aarch64 SETUPTOOLS_EXT_SUFFIX=$suffix \
  pip wheel --no-deps --wheel-dir "$arm/dist" . -Cwheel.py-api= -Ccmake.define.TOK_WERROR=ON \
  -Ccmake.define.Python_INCLUDE_DIR="$arm/include/python$version"
pip install --target "$arm/lib/python$version/site-packages" --upgrade --only-binary :all: \
  --platform={linux,manylinux2014,manylinux_2_28}_aarch64 "$arm"/dist/*.whl 'tokenizers==0.23.*' pytest pytest-xdist

"$python" tests/write_outputs.py "$arm/outputs/here"
"$arm/bin/emulated" tests/write_outputs.py "$arm/outputs/arm"
diff --recursive --brief "$arm/outputs/here" "$arm/outputs/arm"
echo "$(uname -m) and aarch64 wrote the same $(find "$arm/outputs/arm" -type f | wc -l) files"

"$arm/bin/emulated" -m pytest -q --numprocesses auto --maxprocesses 4 tests/native
