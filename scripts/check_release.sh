#!/bin/sh
# Installs the committed project as users do, and runs the main job outside the checkout:
# first from a wheel, and then from a git URL with the model hub switched off.
set -eu

project=$(pwd)
uv="$project/.venv/bin/uv"
temporary=$(mktemp -d)
trap 'rm -rf "$temporary"' EXIT

"$uv" build --quiet --wheel --out-dir "$temporary"
cd "$temporary"
for source in "$(ls newsprism-*.whl)" "git+file://$project"; do
    "$uv" venv --quiet --clear --python "$project/.venv/bin/python" clean
    "$uv" pip install --quiet --python clean/bin/python --constraints "$project/requirements.txt" "$source"
    sample=$(find clean -path '*/newsprism/app/sample.jsonl')
    clean/bin/newsprism run "$sample" --encoder fast >labelled.jsonl
    test "$(wc -l <labelled.jsonl)" -eq "$(wc -l <"$sample")"
    grep -q '"status":"known"' labelled.jsonl
    grep -q '"status":"new"' labelled.jsonl
    echo "The main job runs from $source"
    export HF_HUB_OFFLINE=1
done
