#!/bin/sh
# Install spaCy's German and English pipelines into the environment of the given Python.
# They are not on PyPI: packages of those names there are not spaCy's.
set -eu

python=${1:?usage: install-pipelines.sh PYTHON}

installed() {
    "$python" -c 'import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))' "$1"
}

# spaCy's downloader sets no time limit, and so hangs behind a firewall that drops packets.
github_answers() {
    "$python" -c 'import requests; requests.head("https://github.com", timeout=5).raise_for_status()' \
        2>/dev/null
}

from_conda_forge() {
    scratch=$(mktemp -d)
    trap 'rm -rf "$scratch"' EXIT
    micromamba create --yes --quiet --prefix "$scratch/env" --override-channels \
        --channel conda-forge --no-deps "spacy-model-$1=3.8"
    target=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
    # A prefix without Python has the package at its top. Moving it last keeps it whole or absent.
    rm -rf "$target/.$1.partial"
    cp -RL "$scratch/env/$1" "$target/.$1.partial"
    cp -RL "$scratch/env/$1"-*.dist-info "$target"
    mv "$target/.$1.partial" "$target/$1"
    rm -rf "$scratch"
}

for pipeline in de_core_news_sm en_core_web_sm; do
    if installed "$pipeline"; then
        continue
    fi
    if github_answers && "$python" -m spacy download "$pipeline"; then
        continue
    fi
    if command -v micromamba >/dev/null; then
        echo "GitHub did not deliver $pipeline: taking it from conda-forge."
        from_conda_forge "$pipeline"
    fi
    if ! installed "$pipeline"; then
        echo "error: $pipeline could not be installed. It needs GitHub, or micromamba and conda-forge." >&2
        exit 1
    fi
done
