#!/usr/bin/env bash
# package.sh [debug|release FOLDER]: makes a tarball and three Debian packages, and prints their paths.
# It packs a release build into target/packages, unless told which existing build to pack, and where.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

profile=${1:-release} packages=${2:-$target/packages}
if (($# == 0)); then
  scripts/setup.sh dpkg-dev
  build_release
fi
find_postgres

umask 022
mkdir -p "$packages"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
binary=$target/$profile/legwork extension=$work/extension service=$work/service gateway=$work/gateway

# copyright CRATE: our licence, and those of the crates that are linked into it.
copyright() {
  cat LICENSE
  printf '\nThese Rust crates are linked in, each under its own licence:\n\n'
  cargo tree --locked --package "$1" --edges normal,no-proc-macro --prefix none --format '{p}: {l}' |
    sed '/^legwork/d; s/ (\*)$//' | LC_ALL=C sort -u
}

# put FILE: writes standard input there.
put() { mkdir -p "${1%/*}" && cat >"$1"; }

# describe TREE PACKAGE CRATE: adds the package's copyright file and changelog.
describe() {
  copyright "$3" | put "$1/usr/share/doc/$2/copyright"
  sed "s/@PACKAGE@/$2/" packaging/debian/changelog | gzip -9n | put "$1/usr/share/doc/$2/changelog.Debian.gz"
}

lay_out_extension() {
  stage "$profile" "$extension"
  describe "$extension" "postgresql-$pg_major-legwork" legwork-extension
}

# lay_out_program TREE NAME: the program, its unit and its settings. Its crate and package have that name too.
lay_out_program() {
  install -D "$target/$profile/$2" "$1/usr/bin/$2"
  install -D -m 600 "packaging/$2.env" "$1/etc/default/$2"
  put "$1/usr/lib/systemd/system/$2.service" <"packaging/$2.service"
  describe "$1" "$2" "$2"
}

lay_out_service() {
  local share=$service/usr/share
  lay_out_program "$service" legwork
  "$binary" completions bash | put "$share/bash-completion/completions/legwork"
  "$binary" completions zsh | put "$share/zsh/vendor-completions/_legwork"
  "$binary" completions fish | put "$share/fish/vendor_completions.d/legwork.fish"
  # Laid out as in the checkout, so that the links between these pages work.
  install -m 644 -t "$share/doc/legwork" README.md CHANGELOG.md
  install -D -m 644 -t "$share/doc/legwork/docs" docs/*.md docs/*.svg
}

lay_out_gateway() {
  lay_out_program "$gateway" legwork-gitlab
  install -D -m 600 packaging/secrets.yml "$gateway/etc/legwork-gitlab/secrets.yml"
  install -m 644 -t "$gateway/usr/share/doc/legwork-gitlab" docs/gitlab-runner.md docs/gateway.md
}

make_tarball() {
  local name folder
  name=legwork-$version-pg$pg_major-linux-$(uname -m) folder=$work/$name
  mkdir -p "$folder"/{bin,lib,extension,systemd}
  cp "$service"/usr/bin/* "$gateway"/usr/bin/* "$folder/bin"
  cp "$extension$pg_libdir/legwork.so" "$folder/lib"
  cp "$extension$pg_sharedir/extension"/* "$folder/extension"
  cp packaging/{legwork,legwork-gitlab}.{service,env} packaging/secrets.yml "$folder/systemd"
  cp -r {"$extension","$service","$gateway"}/usr/share/doc "$folder"
  tar -C "$work" --sort name --owner 0 --group 0 --numeric-owner --mode u+w,go=rX -czf "$packages/$name.tar.gz" "$name"
  echo "$packages/$name.tar.gz"
}

# make_deb TREE CONTROL_FILE ELF_FILE
make_deb() {
  local libraries
  # dpkg-shlibdeps runs only beside a debian/control, though it needs nothing from it, and it
  # knows a package's root by the folder DEBIAN.
  put "$work/debian/control" </dev/null
  mkdir -p "$1/DEBIAN"
  libraries=$(cd "$work" && dpkg-shlibdeps -O --warnings=0 "$3")
  sed -e "s/@MAJOR@/$pg_major/g; s/@VERSION@/$version/g; s/@ARCHITECTURE@/$(dpkg --print-architecture)/" \
    -e "s/@SIZE@/$(du -sk "$1" | cut -f 1)/; s/@LIBRARIES@/${libraries#*=}/" "$2" | put "$1/DEBIAN/control"
  (cd "$1" && find usr -type f -exec md5sum {} + >DEBIAN/md5sums)
  dpkg-deb --root-owner-group -Zgzip -z6 --build "$1" "$1.deb" >/dev/null
  local deb
  # shellcheck disable=SC2016 # dpkg-deb fills these in
  deb=$packages/$(dpkg-deb --show --showformat '${Package}_${Version}_${Architecture}.deb' "$1.deb")
  mv "$1.deb" "$deb"
  echo "$deb"
}

# make_program_deb TREE CONTROL_FILE NAME
make_program_deb() {
  local step
  find "$1/etc" -type f -printf '/etc/%P\n' | LC_ALL=C sort | put "$1/DEBIAN/conffiles"
  for step in postinst prerm postrm; do install packaging/debian/hooks.sh "$1/DEBIAN/$step"; done
  make_deb "$1" "$2" "$1/usr/bin/$3"
}

lay_out_extension
lay_out_service
lay_out_gateway
make_tarball

if [[ $pg_libdir != /usr/lib/postgresql/$pg_major/lib ]]; then
  say "made no .deb, since the Postgres in $pg_bindir is not Debian's"
  exit
fi
make_deb "$extension" packaging/debian/extension.control "$extension$pg_libdir/legwork.so"
make_program_deb "$service" packaging/debian/service.control legwork
make_program_deb "$gateway" packaging/debian/gateway.control legwork-gitlab
