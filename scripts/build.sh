#!/bin/sh
# Builds bin/helm-secrets-diff and its alias bin/helm-sops.
set -eu
cd "$(dirname "$0")/.."
. scripts/goenv.sh

go build -ldflags '-s -w' -o bin/helm-secrets-diff ./cmd/helm-secrets-diff
touch bin/.built-from-source
HELM_PLUGIN_DIR='' bin/helm-secrets-diff --as=setup
