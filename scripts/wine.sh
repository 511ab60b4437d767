#!/bin/bash
# Runs the demo, a recording from a COM port and the tests with Windows' Python under Wine.
#
#   scripts/wine.sh [FOLDER [PYTEST ARGUMENTS...]]   set up in FOLDER (default build/wine) if that is needed, then run
#   scripts/wine.sh FOLDER --python ARGUMENTS...     run only Windows' Python, in the present folder
#
# Needs Wine (Debian: wine64), binutils, micromamba, and a python3 with pip and enose, which plays the board.
set -euo pipefail

project=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${1:-$project/build/wine}"
folder=$(cd "${1:-$project/build/wine}" && pwd)
shift || true
python_version=3.12
packages=$folder/python/Lib/site-packages

wine=$(PATH=$PATH:/usr/lib/wine command -v wine64 || command -v wine) || { echo "$0 needs Wine." >&2; exit 2; }
for program in ld micromamba python3; do
    command -v "$program" >/dev/null || { echo "$0 needs $program on the PATH." >&2; exit 2; }
done
export WINEPREFIX=$folder/prefix WINEDEBUG=-all WINEDLLOVERRIDES='ucrtbase=n,b;winedbg.exe=d;mscoree=;mshtml='

if [ ! -f "$folder/ready" ]; then
    micromamba create --quiet --yes --prefix "$folder/python" --platform win-64 --override-channels \
        --channel conda-forge "python=$python_version"
    # Wine 8 crashes in _wmi, and lacks the DLL from which libraries written in Rust take random numbers.
    rm -f "$folder/python/DLLs/_wmi.pyd"
    printf 'EXPORTS\nProcessPrng = advapi32.SystemFunction036\n' >"$folder/bcryptprimitives.def"
    ld -m i386pep --shared -e 0 -o "$folder/python/bcryptprimitives.dll" "$folder/bcryptprimitives.def"
    # It also lacks CopyFile2, which shutil can do without.
    echo 'import _winapi; del _winapi.CopyFile2' >"$packages/sitecustomize.py"
    "$wine" winecfg -v win10 </dev/null 2>&1 | cat
    touch "$folder/ready"
fi

# pip goes by this system's markers, so two packages that only Windows needs are named.
python3 - "$project/pyproject.toml" >"$folder/requirements.txt" <<'END'
import sys, tomllib
with open(sys.argv[1], "rb") as file:
    project = tomllib.load(file)["project"]
tests = [name for name in project["optional-dependencies"]["test"] if not name.startswith("enose")]
print(*project["dependencies"], *tests, "colorama", "tzdata", "pytest-timeout", sep="\n")
END
if ! cmp --quiet "$folder/requirements.txt" "$folder/installed.txt"; then
    python3 -m pip install --quiet --disable-pip-version-check --no-compile --no-warn-conflicts --upgrade \
        --only-binary :all: --python-version "$python_version" --platform win_amd64 --target "$packages" \
        --requirement "$folder/requirements.txt"
    # The project runs from its source, and is installed only for its version.
    python3 -m pip install --quiet --disable-pip-version-check --no-compile --no-deps --upgrade --target "$packages" "$project"
    # Wine 8 lacks a function that pyserial binds on import, and calls only to word an error.
    sed -i 's/^CM_MapCrToWin32Err = .*/CM_MapCrToWin32Err = lambda code, default: default/' \
        "$packages/serial/tools/list_ports_windows.py"
    cp "$folder/requirements.txt" "$folder/installed.txt"
fi

# Under Wine, the standard streams must be pipes.
python() {
    true | PYTHONPATH="Z:$project" WINEPATH="Z:$folder/python/Library/bin" "$wine" "$folder/python/python.exe" "$@" 2>&1 | cat
}

if [ "${1:-}" = --python ]; then
    shift
    python "$@"
    exit
fi

job=$(mktemp -d "$folder/job.XXXXXX")
cd "$job"
python -c 'import sys; assert sys.platform == "win32"; print("Python", sys.version)'
python -m enose demo

python3 -m enose simulate --sensors 4 --speed 50 --json >board.json 2>/dev/null &
board=$!
trap 'kill "$board" 2>/dev/null || true' EXIT
until [ -s board.json ]; do kill -0 "$board"; sleep 0.2; done
ln -sfn "$(python3 -c 'import json; print(json.load(open("board.json"))["source"])')" "$WINEPREFIX/dosdevices/com33"
printf '[commands]\nexpose = "expose {label}"\npurge = "purge"\n' >valves.toml
python -m enose record COM33 --device valves.toml --out "from com" --label 咖啡 --label tea --repeats 1 --every 0
kill "$board"
grep --quiet 咖啡 "from com/manifest.csv"

cd "$project"
# The tests of the public data sets are left out. One that hangs is ended with its worker, and the rest go on.
ENOSE_DATA=$job python -m pytest -q -p no:cacheprovider -n auto --timeout 600 "$@"
echo "The demo, a recording from a COM port and the tests ran under Wine. Their files are in $job."
