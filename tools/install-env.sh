#!/bin/sh
# Usage: install-env.sh [FOLDER FILE]. Makes the environment in FOLDER match FILE: by default, .env/ and
# environment.yml. Both are relative to the repository's root.
set -eu
cd "$(dirname "$0")/.."
folder=${1:-.env}
file=${2:-environment.yml}

# A link leads to another clone's environment, which is that clone's to change.
if [ -L "$folder" ] || cmp -s "$file" "$folder/environment.yml"; then exit 0; fi

# A shell that has run `conda init` or `micromamba shell init` may have only a function of that name.
for candidate in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
  installer=$(command -v "$candidate") && break
done
if [ -z "$installer" ]; then
  echo "Spillway installs its tools with micromamba, mamba or conda; please install one of them." >&2
  exit 1
fi

if [ -d "$folder/conda-meta" ]; then action=update; else action=create; fi
# The user's own Python packages must not stand in for ours.
CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true PYTHONNOUSERSITE=1 \
  "$installer" env "$action" --prefix "$PWD/$folder" --file "$file"
cp "$file" "$folder/environment.yml"
