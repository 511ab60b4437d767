#!/bin/bash
# Runs the main job on an emulated 64-bit Raspberry Pi processor. It shows that the job works there, not how fast.
#
#   scripts/aarch64.sh [FOLDER]     set up in FOLDER (default build/aarch64) if that is needed, then run
#
# Needs qemu-aarch64 (Debian: qemu-user), micromamba, and a python3 with pip.
set -euo pipefail

project=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$project/build/aarch64}"
folder=$(cd "${1:-$project/build/aarch64}" && pwd)
python_version=3.11

for program in qemu-aarch64 micromamba python3; do
    command -v "$program" >/dev/null || { echo "$0 needs $program on the PATH." >&2; exit 2; }
done

if [ ! -x "$folder/python/bin/python$python_version" ]; then
    micromamba create --quiet --yes --prefix "$folder/python" --platform linux-aarch64 --override-channels \
        --channel conda-forge "python=$python_version" "sysroot_linux-aarch64>=2.28"
fi

install() {
    python3 -m pip install --quiet --disable-pip-version-check --no-compile --no-warn-conflicts --upgrade --only-binary :all: \
        --python-version "$python_version" --platform manylinux_2_28_aarch64 --platform manylinux_2_27_aarch64 \
        --platform manylinux_2_26_aarch64 --platform manylinux_2_24_aarch64 --platform manylinux2014_aarch64 "$@"
}

rm -rf "$folder/wheel"
python3 -m pip wheel --quiet --disable-pip-version-check --no-deps --wheel-dir "$folder/wheel" "$project"
if cmp --quiet "$project/pyproject.toml" "$folder/installed.toml"; then
    install --target "$folder/packages" --no-deps "$folder"/wheel/*.whl
else
    install --target "$folder/packages" "$folder"/wheel/*.whl
    cp "$project/pyproject.toml" "$folder/installed.toml"
fi

# Python takes this script for its own program, so that the processes that enose starts are emulated too.
cat >"$folder/emulated-python" <<END
#!/bin/sh
export QEMU_LD_PREFIX="$folder/python/aarch64-conda-linux-gnu/sysroot" PYTHONHOME="$folder/python" PYTHONPATH="$folder/packages"
exec qemu-aarch64 -cpu cortex-a72 -0 "\$0" "$folder/python/bin/python$python_version" "\$@"
END
chmod +x "$folder/emulated-python"
python() { "$folder/emulated-python" "$@"; }

job=$(mktemp -d "$folder/job.XXXXXX")
cd "$job"
python -c 'import platform, numpy; assert platform.machine() == "aarch64"; print("NumPy", numpy.__version__, "on aarch64")'
python -m enose demo
python -m enose predict enose-demo/model.json enose-demo/recordings --json >predictions.json
python -m enose run enose-demo/model.json 'sim:speed=0,duration_s=3600' --json >states.jsonl
grep --quiet '"recognised":true' predictions.json
grep --quiet '"state":"detected"' states.jsonl
echo "The main job ran on aarch64. Its files are in $job."
