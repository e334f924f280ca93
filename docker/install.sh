#!/bin/sh
# `install.sh IMAGE FOLDER` makes the Python environment of one image. Run it in the checkout, with uv on PATH.
set -eu
image=$1 folder=$2
# torch is the one package without a hash in the lock, so that its CPU build satisfies it too.
if [ "$image" = deep ]; then set -- torch==2.13.0; else set -- --require-hashes; fi

uv venv --quiet --clear --no-project "$folder"
uv pip install --quiet --python "$folder" --constraint requirements.lock --group "image-$image" "$@"
uv pip install --quiet --python "$folder" --no-deps --reinstall-package snowsift .
