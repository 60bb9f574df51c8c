#!/usr/bin/env bash
# Guards the Go API. Each directory beside this script is a release, and holds the export data of each of its public packages.
#   apidiff.sh                   fails if the working tree has removed or changed anything that a release exported
#   apidiff.sh record NAME       adds the directory of a release, from the working tree
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
cd "$here/../.."

# The tool is pinned by the go.mod beside this script, but has to run in the module that it reads.
apidiff=$(go tool -C "$here" -n apidiff)
module=$(go list -m)

record() {
  local release=$1 package file
  for package in $(go list -f '{{if ne .Name "main"}}{{.ImportPath}}{{end}}' ./... | grep -Ev '/internal(/|$)'); do
    file=$here/$release/${package#"$module"/}.export
    mkdir -p "$(dirname "$file")"
    GOFLAGS=-trimpath "$apidiff" -w "$file" "$package"
  done
}

check() {
  local file package breaks status=0
  shopt -s globstar failglob
  for file in "$here"/*/**/*.export; do
    package=$(head -n 1 "$file") # export data starts with its package's path
    # apidiff fails only if it cannot load the package. It reports a break by printing it.
    if ! breaks=$("$apidiff" -incompatible "$file" "$package" 2>&1) || [ -n "$breaks" ]; then
      printf '%s is not compatible with %s:\n%s\n' "$package" "${file#"$PWD"/}" "$breaks" >&2
      status=1
    fi
  done
  return $status
}

case ${1:-check} in
  check) check ;;
  record) record "${2:?name the release}" ;;
  *) echo "usage: $0 [record NAME]" >&2 && exit 2 ;;
esac
