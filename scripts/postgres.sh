#!/usr/bin/env bash
# Runs a private Postgres that lives in FOLDER and listens on loopback, behind a random password.
#
#   postgres.sh start FOLDER STAGE [NAME=VALUE...]   prints the URL; STAGE holds the extension
#   postgres.sh clone FOLDER PRIMARY_FOLDER          makes a standby, to be started next
#   postgres.sh stop|kill|remove FOLDER              cleanly; by kill -9; along with its data
#
# LEGWORK_PRELOAD names a library that only the server is to load.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

action=${1:?expected start, clone, stop, kill or remove} folder=${2:?expected a folder}
data=$folder/data private=$folder/installation
cd /
shopt -s extglob
unset PGDATA PGHOSTADDR PGOPTIONS PGSERVICE PGSSLMODE

# Postgres refuses to run as root.
owner=$EUID
((owner)) || owner=$(id -u postgres 2>/dev/null || id -u nobody)

as_owner() {
  if ((EUID)); then "$@"; else setpriv --reuid "$owner" --regid "$(id -g "$owner")" --clear-groups "$@"; fi
}

# A container's init may never reap a process, so a zombie counts as gone.
alive() { [[ $(ps -o stat=,comm= -p "$1") =~ ^[^Z].*postgres ]]; }

# Sets pid.
running() { pid=$(head -n 1 "$data/postmaster.pid" 2>/dev/null) && alive "$pid"; }

# end SIGNAL PID...
end() {
  kill "-$1" "${@:2}" 2>/dev/null || true
  for process in "${@:2}"; do
    while alive "$process"; do sleep 0.02; done
  done
}

url() { echo "postgresql://postgres:$(<"$folder/password")@127.0.0.1:$(<"$folder/port")/$1"; }

# client FOLDER PROGRAM ARGUMENT...: keeps the password off the command line.
client() { PGPASSWORD=$(<"$1/password") as_owner "$pg_bindir/$2" -h 127.0.0.1 -p "$(<"$1/port")" -U postgres "${@:3}"; }

# make_folder PASSWORD
make_folder() {
  rm -rf "$data"
  install -d -m 711 "$folder"
  install -d -m 700 -o "$owner" "$data"
  install -m 600 -o "$owner" /dev/null "$folder/log"
  install -m 600 -o "$owner" /dev/null "$folder/password"
  echo "$1" >"$folder/password"
}

initialize() {
  make_folder "$(od -An -N16 -tx1 /dev/urandom | tr -d ' ')"
  as_owner "$pg_bindir/initdb" -D "$data" -U postgres --pwfile "$folder/password" --auth scram-sha-256 \
    --encoding UTF8 --locale C --no-sync >/dev/null
  as_owner tee -a "$data/postgresql.conf" <<<"include '../settings.conf'" >/dev/null
}

# install_privately STAGE: for a Postgres before 18 that is not Debian's, and so has no setting for this.
# Postgres looks for extensions relative to its own program. So a copy of that,
# among links to the rest of its installation and to STAGE, loads an extension that the system lacks.
install_privately() (
  umask 022
  rm -rf "$private"
  mkdir -p "$private"{"$pg_bindir","$pg_libdir","$pg_sharedir/extension"}
  # conda-forge's build looks only at the paths that its installer wrote into it, each padded with NULs
  # to leave room for a longer one. The copy gets its own paths in the same way. Other builds have no padding.
  to=$private lib=$pg_libdir share=$pg_sharedir perl -0777 -pe \
    'my $room = length $ENV{to}; s/(\Q$ENV{lib}\E|\Q$ENV{share}\E)\0{$room}(?=\0)/$ENV{to}$1/g' \
    <"$pg_bindir/postgres" >"$private$pg_bindir/postgres"
  chmod +x "$private$pg_bindir/postgres"
  ln -s -t "$private$pg_libdir" "$pg_libdir"/!(legwork.so) "$1$pg_libdir/legwork.so"
  ln -s -t "$private$pg_sharedir" "$pg_sharedir"/!(extension)
  ln -s -t "$private$pg_sharedir/extension" "$pg_sharedir"/extension/!(legwork[.-]*) "$1$pg_sharedir"/extension/*
)

# configure STAGE [NAME=VALUE...]: sets server to the program that loads the extension from STAGE.
configure() {
  local settings=(listen_addresses=127.0.0.1 unix_socket_directories= max_connections=300 "dynamic_library_path=$1$pg_libdir:\$libdir")
  server=$pg_bindir/postgres
  if ((pg_major >= 18)); then
    settings+=("extension_control_path=$1$pg_sharedir:\$system")
  elif grep -q extension_destdir "$server"; then
    settings+=("extension_destdir=$1")
  else
    install_privately "$1"
    server=$private$server
  fi
  install -m 644 /dev/null "$folder/settings.conf"
  for setting in "${settings[@]}" "${@:2}"; do
    echo "${setting%%=*} = '${setting#*=}'"
  done >"$folder/settings.conf"
}

# Keeps its port from one start to the next. Ports below 32768 are never given to a client's end.
launch() {
  local logged complaint
  rm -f "$data/postmaster.pid"
  for _ in {1..40}; do
    [[ -s $folder/port ]] || echo $((20000 + RANDOM % 12000)) >"$folder/port"
    logged=$(wc -c <"$folder/log")
    # With backtraces on, the extension would collect one for each error that it raises.
    as_owner env RUST_BACKTRACE=0 ${LEGWORK_PRELOAD:+"LD_PRELOAD=$LEGWORK_PRELOAD"} "$pg_bindir/pg_ctl" start -p "$server" \
      -D "$data" -l "$folder/log" -o "-p $(<"$folder/port")" &>/dev/null && return
    complaint=$(tail -c "+$((logged + 1))" "$folder/log")
    case $complaint in
      *'could not bind'*) rm "$folder/port" ;;
      *'still in use'*) sleep 0.25 ;; # backends of a killed server are on their way out
      *) break ;;
    esac
  done
  die "Postgres did not start: $complaint"
}

case $action in
  start)
    find_postgres
    [[ -e $folder/ready ]] || running || initialize
    if ! running; then
      configure "${@:3}"
      launch
    fi
    if [[ ! -e $folder/ready ]]; then
      client "$folder" psql -Xq -v ON_ERROR_STOP=1 -d postgres -c 'DROP DATABASE IF EXISTS legwork' -c 'CREATE DATABASE legwork' 2>/dev/null
      client "$folder" psql -Xq -d legwork -c 'CREATE EXTENSION legwork' >&2
      touch "$folder/ready"
    fi
    url legwork
    ;;
  clone)
    find_postgres
    make_folder "$(<"$3/password")"
    client "$3" pg_basebackup -D "$data" --write-recovery-conf --checkpoint fast --no-sync
    touch "$folder/ready"
    ;;
  stop)
    if running; then end INT "$pid"; fi
    ;;
  kill)
    if running; then
      kill -STOP "$pid"
      mapfile -t children < <(pgrep -P "$pid")
      end KILL "$pid" "${children[@]}"
    fi
    ;;
  remove)
    if running; then end QUIT "$pid"; fi
    [[ ! -e $folder/password ]] || rm -rf "$folder"
    ;;
  *) die "unknown action $action; expected start, clone, stop, kill or remove" ;;
esac
