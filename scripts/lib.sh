# shellcheck shell=bash
# What the scripts share. Progress goes to stderr, since stdout carries results.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
cd "$root"
target=${CARGO_TARGET_DIR:-$root/target}
version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml)
# The last release, from which the generated upgrade script starts.
previous=0.1.0 previous_commit=3c71070018b527fc1eacf0e07700d50e9f9318c0
majors=(15 16 17 18)
debian_pg_config=/usr/lib/postgresql/15/bin/pg_config
# Not TMPDIR: under root, Postgres runs as another user, who must be able to enter this folder.
export LEGWORK_TMPDIR=${LEGWORK_TMPDIR:-/tmp}

say() { printf 'legwork: %s\n' "$*" >&2; }

die() {
  say "$@"
  exit 1
}

as_root() {
  if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# own_folder FOLDER: makes it if need be. Its name is predictable, so another user's is refused.
own_folder() {
  [[ -e $1 ]] || install -d -m 711 "$1"
  [[ -O $1 && ! -L $1 ]] || die "$1 belongs to someone else; remove it, or set LEGWORK_TMPDIR"
}

# sources PATTERN: the files of the tree that have such a name.
sources() { find . \( -name target -o -name '.?*' \) -prune -o -name "$1" -print | LC_ALL=C sort; }

is_supported() { [[ $1 != *\ * && " ${majors[*]} " == *" $1 "* ]]; }

# Sets pg_major and pg_bindir, pg_libdir and pg_sharedir, and points pgrx at that Postgres.
find_postgres() {
  local pg_config=${PG_CONFIG:-$debian_pg_config} answers
  command -v "$pg_config" >/dev/null || die "$pg_config is missing; set PG_CONFIG to the pg_config of your Postgres"
  mapfile -t answers < <("$pg_config" --version --bindir --pkglibdir --sharedir)
  if ! { [[ ${answers[0]} =~ ^PostgreSQL\ ([0-9]+) ]] && is_supported "${BASH_REMATCH[1]}"; }; then
    die "$pg_config belongs to ${answers[0]}; legwork builds for ${majors[*]}"
  fi
  # shellcheck disable=SC2034 # read by the scripts that source this one
  pg_major=${BASH_REMATCH[1]} pg_bindir=${answers[1]} pg_libdir=${answers[2]} pg_sharedir=${answers[3]}
  export PGRX_PG_CONFIG_PATH=$pg_bindir/pg_config
}

build_release() { scripts/cargo.sh build --release --exclude legwork-tests >&2; }

# build_program NAME CARGO_ARGUMENT...: builds the product and that test or benchmark, and prints its file's name.
build_program() {
  scripts/cargo.sh build --lib --bins "${@:2}" --message-format json-render-diagnostics |
    sed -n "s/.*\"executable\":\".*\/\($1-[0-9a-f]*\)\".*/\1/p"
}

# install_script debug|release [OLD_VERSION OLD_SCRIPT]: prints the install script of the library that was
# last built, or the upgrade script to it.
install_script() { "$target/$1/legwork-script" "$target/$1/liblegwork.so" extension/legwork.control "${@:2}"; }

# write_scripts debug|release FOLDER: writes that library's install script and upgrade script there.
write_scripts() {
  install_script "$1" >"$2/legwork--$version.sql"
  install_script "$1" "$previous" "sql/legwork--$previous.sql" >"$2/legwork--$previous--$version.sql"
}

# stage debug|release FOLDER: lays out the extension's files as an install with DESTDIR=FOLDER does.
stage() (
  umask 022
  local extension=$2$pg_sharedir/extension
  mkdir -p "$2$pg_libdir" "$extension"
  install -m 755 "$target/$1/liblegwork.so" "$2$pg_libdir/legwork.so"
  sed "s/@CARGO_VERSION@/$version/" extension/legwork.control >"$extension/legwork.control"
  find sql -maxdepth 1 -name 'legwork--*.sql' -exec install -m 644 -t "$extension" {} +
  write_scripts "$1" "$extension"
)

# The last release is built in this folder, from git's history.
old=$target/previous

# Fails, and prints the reason, if the last release cannot be built here.
unpack_previous() {
  git cat-file -e "$previous_commit" 2>/dev/null || { echo "git's history lacks it" && return 1; }
  git grep -q "^pg$pg_major = " "$previous_commit" -- extension/Cargo.toml || { echo "it does not build for Postgres $pg_major" && return 1; }
  mkdir -p "$old"
  git archive "$previous_commit" | tar -C "$old" -x
  # It shares compiled dependencies with this version, so its library needs a name of its own.
  sed -i 's/^name = "legwork"$/name = "previous"/' "$old/extension/Cargo.toml"
}

old_cargo() {
  CARGO_BUILD_BUILD_DIR=$(cargo metadata --no-deps --format-version 1 | jq -r .build_directory) CARGO_TARGET_DIR=$old/target \
    scripts/cargo.sh "$1" --manifest-path "$old/Cargo.toml" "${@:2}"
}

# stage_previous debug|release FOLDER: copies the staged extension there, and makes it the last release.
stage_previous() {
  cp -a "$LEGWORK_STAGE/extension" "$2"
  install "$old/target/$1/libprevious.so" "$2$pg_libdir/legwork.so"
  sed -i "s/'$version'/'$previous'/" "$2$pg_sharedir/extension/legwork.control"
}
