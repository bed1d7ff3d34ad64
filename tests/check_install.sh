#!/usr/bin/env bash
# `make test-wheel`: Python 3.11 builds its wheel from an sdist, and 3.12 builds the abi3 wheel from a git URL,
# which has only what is committed. Both are audited, and run outside the checkout: the first on 3.11, and the
# second on 3.12 and on conda-forge's newest Python, or on version $NEWEST. All must write the same bytes.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
tools=$("$python" -c 'import sysconfig; print(sysconfig.get_path("scripts"))')
corpus="$root/sample_data/stories"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

fail() { echo "$*" >&2; exit 1; }
quietly() { "$@" > "$work/log" 2>&1 || { cat "$work/log" >&2; fail "failed: $*"; }; }
pip_of() { quietly "$work/$1/bin/python" -m pip --disable-pip-version-check "${@:2}"; }

# Arguments: a Python's folder, the source, and the tags that the wheel must have. The wheel goes to wheels/.
build_wheel() {
  pip_of "$1" wheel --no-deps --wheel-dir "built-$1" "$2"
  # This fails if the core needs symbols that no manylinux has. It copies in any library that manylinux lacks.
  PATH="$tools:$PATH" quietly auditwheel repair --wheel-dir wheels "built-$1"/*.whl
  local wheel=(wheels/*-"$3"-manylinux*.whl)
  test -f "$wheel" || fail "no manylinux wheel is tagged $3: $(ls wheels)"
  "$python" -m zipfile --list "$wheel" > listing
  if grep '\.libs/' listing; then fail "the core needs a library that manylinux lacks"; fi
  for wanted in tok/py.typed tok/_native.pyi architectures/table.toml tok_cli/app.py licenses/LICENSE; do
    grep -q "$wanted" listing || fail "$wheel lacks $wanted"
  done
  basename "$wheel"
}

# Arguments: a Python's folder, and a version of tokenizers. The core does not cover other.json, so that
# vocabulary's ids come from tokenizers.
run_commands() (
  pip_of "$1" install --no-warn-conflicts "tokenizers==$2.*"
  PATH="$work/$1/bin:$PATH"
  cd "$(mktemp -d -p "$work")"
  tok vocab "$corpus" --fraction 0.01 -q
  tok shard -q
  tok pack -q
  tok bench --seconds 1 --json | grep -q '"ids_equal": true'
  sed 's/"BertPreTokenizer"/"Whitespace"/' tok-out/vocab/tokenizer.json > other.json
  { tok cat -q "$corpus" --split validation; echo '"a [SEP] b"'; } | tok encode -q --vocab other.json |
    tee "$work/ids-$1-$2" | tok decode -q --vocab other.json > "$work/text-$1-$2"
  echo 'the sailor [SEP]' | tok encode -q --pretokenized >> "$work/ids-$1-$2"
  python "$root/tests/check_objects.py" "$corpus"
) < /dev/null

# Arguments: a Python's folder, the tags of its wheel, and a number of workers.
run_main_job() {
  pip_of "$1" install wheels/*-"$2"-*.whl 'tokenizers==0.23.*'
  "$1/bin/python" "$root/tests/write_outputs.py" "outputs-$1" "$3"
  diff --recursive --brief outputs-3.11 "outputs-$1"
  echo "$("$1/bin/python" --version), $2, workers=$3: $(find "outputs-$1" -type f | wc -l) files"
}

for version in 3.11 3.12; do quietly micromamba create -qy -p "$work/$version" -c conda-forge "python=$version" pip; done
quietly micromamba create -qy -p "$work/newest" -c conda-forge "python${NEWEST:+=$NEWEST}" pip

quietly "$python" -m build --sdist --outdir sdist "$root"
build_wheel 3.11 sdist/*.tar.gz cp311-cp311
build_wheel 3.12 "git+file://$root" cp312-abi3
grep -q 'tok/_native\.abi3\.so' listing || fail "the abi3 wheel holds a core for one version of Python"
quietly "$tools/abi3audit" --strict --verbose wheels/*-abi3-*.whl

run_main_job 3.11 cp311-cp311 1
run_main_job 3.12 cp312-abi3 2
run_main_job newest cp312-abi3 3

for folder in 3.11 newest; do
  for version in 0.23 1.0; do
    run_commands "$folder" "$version"
    test "$(wc -l < "ids-$folder-$version")" -eq 502
    cmp ids-3.11-0.23 "ids-$folder-$version"
    cmp text-3.11-0.23 "text-$folder-$version"
    echo "$("$folder/bin/python" --version), tokenizers $version: the commands run"
  done
done
