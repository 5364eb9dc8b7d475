#!/usr/bin/env bash
# Packs the extension for one of Debian's PostgreSQL versions, into build/:  deb.sh VERSION
set -euo pipefail
umask 022
cd "$(dirname "$0")/.."

version=$1
bindir=$("${PG_CONFIG:-pg_config}" --bindir)
if [[ ! $bindir =~ ^/usr/lib/postgresql/([0-9]+)/bin$ ]]; then
    echo "The PostgreSQL in $bindir is not from a Debian package: set PG_CONFIG to one that is." >&2
    exit 1
fi
major=${BASH_REMATCH[1]}
package=postgresql-$major-autoloader
architecture=$(dpkg --print-architecture)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
root=$work/debian/$package
library=$root/usr/lib/postgresql/$major/lib/pg_autoloader.so
manual=$root/usr/share/doc/$package

make -s install DESTDIR="$root"
strip --strip-unneeded "$library"
chmod 644 "$library"
mkdir -p "$manual" "$root/DEBIAN"
cp -r --no-preserve=mode README.md docs "$manual"
install -m 644 LICENSE "$manual/copyright"
gzip -9n <CHANGELOG.md >"$manual/changelog.gz"

# dpkg-shlibdeps wants to be in a source package, and warns of each symbol that the server supplies.
touch "$work/debian/control"
libraries=$(cd "$work" && dpkg-shlibdeps --warnings=0 -O "$library")

cat >"$root/DEBIAN/control" <<END
Package: $package
Version: $version
Architecture: $architecture
Maintainer: The pg_autoloader contributors
Installed-Size: $(du -sk "$root/usr" | cut -f1)
Depends: postgresql-$major, ${libraries#shlibs:Depends=}
Section: database
Priority: optional
Description: load files from folders and buckets into PostgreSQL tables, exactly once
 Auto Loader, COPY INTO and declarative pipelines inside PostgreSQL, for CSV,
 JSON, XML, Parquet, Avro and ORC files on local disks, S3, Azure and GCS.
END
dpkg-deb --root-owner-group --build "$root" "build/${package}_${version}_$architecture.deb"
