#!/bin/sh
# Usage: find_python.sh VERSION TOOLS_DIRECTORY
# Prints the path of a Python of that version: an installed one, else conda-forge's, else one that uv downloads.
set -u
version=$1
uv=$2/uv/bin/uv
prefix=$2/python$version

find_installed() { "$uv" python find --system --no-project "$version" 2>/dev/null; }

create_with_conda() {
    conda=$(command -v micromamba || command -v conda) || return
    "$conda" create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "python=$version" >/dev/null 2>&1
}

find_installed && exit
if [ -x "$prefix/bin/python" ] || create_with_conda; then
    echo "$prefix/bin/python"
    exit
fi
"$uv" python install --quiet --no-bin "$version" 2>/dev/null && find_installed && exit
echo "Python $version was not found and could not be fetched: install it from python.org or with 'pyenv install $version', then run make again." >&2
exit 1
