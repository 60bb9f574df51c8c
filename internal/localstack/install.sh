#!/bin/sh
# Installs whichever of the named programs are missing, and says so first.
set -eu

servers="$HOME/.cache/redial/servers"
PATH="$PATH:/usr/lib/rabbitmq/bin:$servers/bin:/opt/homebrew/sbin:/usr/local/sbin:/usr/sbin:/Applications/Chromium.app/Contents/MacOS"

has() {
  # The package postgresql has no program of its own name, and Debian keeps its programs off the PATH.
  if [ "$1" = postgresql ]; then
    ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || has initdb
  else
    command -v "$1" >/dev/null 2>&1
  fi
}

missing=""
for program in "$@"; do
  has "$program" || missing="$missing $program"
done
[ -n "$missing" ] || exit 0

# shellcheck disable=SC2086 # the lists are split on purpose
with_apt() {
  echo "Installing$missing with apt-get. The system may start a server's own service, which Redial does not use."
  $1 apt-get update -qq
  $1 env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
}

conda=$(command -v micromamba || command -v mamba || command -v conda || true)
if has apt-get && [ "$(id -u)" = 0 ]; then
  with_apt ""
elif [ -n "$conda" ] && [ -z "$(echo "$missing" | sed 's/ rabbitmq-server//; s/ redis-server//')" ]; then
  echo "Installing RabbitMQ and Redis from conda-forge into $servers."
  "$conda" create -q -y -p "$servers" --override-channels -c conda-forge rabbitmq-server redis-server
elif has brew; then
  echo "Installing$missing with Homebrew."
  # shellcheck disable=SC2046
  brew install $(echo "$missing" | sed 's/-server//g')
elif has apt-get && has sudo; then
  with_apt sudo
else
  echo "Missing:$missing. Install them, or run this where apt-get (as root or with sudo), conda or Homebrew works." >&2
  exit 1
fi
