#!/bin/sh
# The postinst, prerm and postrm of each package that has a service. None starts or restarts it: it
# needs a database first, and after an upgrade it needs ALTER EXTENSION legwork UPDATE.
set -e

[ -z "${DPKG_ROOT:-}" ] && [ -d /run/systemd/system ] || exit 0

case "$DPKG_MAINTSCRIPT_NAME $1" in
  'postinst configure' | 'postrm remove') systemctl daemon-reload ;;
  'prerm remove') systemctl disable --now "$DPKG_MAINTSCRIPT_PACKAGE.service" ;;
esac
