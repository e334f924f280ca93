#!/bin/sh
# `install.sh IMAGE FOLDER` makes the Python environment of one image. Run it in the checkout, with uv on PATH.
set -eu
image=$1 folder=$2
# uv reads none of pip's settings.
if [ -n "${PIP_INDEX_URL:-}" ]; then export UV_DEFAULT_INDEX="${UV_DEFAULT_INDEX:-$PIP_INDEX_URL}"; fi

if [ "$image" != deep ]; then
    set -- --require-hashes
else
    # torch is the one package without a hash in the lock, so that its CPU build satisfies it too.
    set -- torch==2.13.0
    # With this option uv goes to PyTorch's own host, whatever index is set.
    if [ -z "${UV_DEFAULT_INDEX:-}${UV_FIND_LINKS:-}" ]; then set -- "$@" --torch-backend cpu; fi
fi

uv venv --quiet --clear --no-project "$folder"
uv pip install --quiet --python "$folder" --constraint requirements.lock --group "image-$image" "$@"
uv pip install --quiet --python "$folder" --no-deps --reinstall-package snowsift .

# No process reads the libraries' own tests, or what they ship for compiling against them.
cd "$folder"/lib/python3*/site-packages
for package in gensim numpy scipy sklearn sqlalchemy sympy; do
    if [ -d "$package" ]; then find "$package" -type d \( -name tests -o -name test \) -prune -exec rm -r {} +; fi
done
rm -rf clang/native onnx/backend/test tensorflow/include torch/include torch/test
