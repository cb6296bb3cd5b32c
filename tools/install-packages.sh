#!/bin/sh
# Installs the Debian packages that a job needs, if any is missing. Elsewhere it does nothing, and
# CMake says what it cannot find.
set -eu

case $1 in
build)
  packages="gcc libc6-dev make cmake ninja-build pkg-config protobuf-c-compiler libprotobuf-c-dev
    libisal-dev libxxhash-dev libzip-dev libjansson-dev libpcre2-dev libunistring-dev
    libjpeg-dev libpng-dev libgif-dev libwebp-dev libsleef-dev libsnappy-dev libbrotli-dev
    libmicrohttpd-dev libnghttp2-dev" ;;
test) packages="g++ libcmocka-dev llvm-19-tools mlir-19-tools locales openmpi-bin python3 python3-venv" ;;
wheel) packages="python3 python3-venv" ;;
musl) packages=musl-tools ;;
arm) packages="gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user" ;;
lint) packages="clang-format clang-tidy" ;;
esac

if [ "${2:-}" = --list ]; then exec echo "$packages"; fi
command -v apt-get > /dev/null || exit 0
missing=""
for package in $packages; do
  dpkg-query -W -f '${Status}' "$package" 2> /dev/null | grep -q 'ok installed' ||
    missing="$missing $package"
done
[ -n "$missing" ] || exit 0

echo "Installing$missing"
[ "$(id -u)" = 0 ] && as_root="" || as_root=sudo
$as_root apt-get update -qq
# shellcheck disable=SC2086
$as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
