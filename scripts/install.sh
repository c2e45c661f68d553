#!/bin/sh
# Helm's install and update hook. It uses the bundled binary, or builds one.
set -eu

root=$(cd "$(dirname "$0")/.." && pwd)
binary=$root/bin/helm-secrets-diff

# A binary that was built here is stale once the source has been updated.
if [ ! -f "$binary" ] || { [ "${1:-}" = update ] && [ -f "$root/bin/.built-from-source" ]; }; then
	if [ ! -f "$root/go.mod" ] || ! command -v go >/dev/null; then
		echo "Error: secrets-diff has no up-to-date binary in $root/bin, and cannot build one without its source and Go." >&2
		echo "Hint: run 'helm plugin uninstall secrets-diff', then install a release archive, or install Go and try again." >&2
		exit 1
	fi
	echo "Building secrets-diff from source. This takes some minutes the first time." >&2
	sh "$root/scripts/build.sh"
fi

[ -x "$binary" ] || chmod +x "$binary"
"$binary" --as=setup
