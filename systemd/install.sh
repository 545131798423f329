#!/bin/sh
# Installs or upgrades Oksa as a service on Debian 12 or later. It neither starts nor restarts the station.
set -eu
umask 022

usage="usage: install.sh [--wheels DIR] [--cores LIST]
  --wheels DIR  install without a network, from a folder made by: pip wheel '.[camera,opcua,systemd]' -w DIR
  --cores LIST  the cores that the service may use, like 1-3. Default: all, but for core 0 when there are 4 or more"
here=$(cd "$(dirname "$0")" && pwd)
home=/opt/oksa
cores_file=/etc/systemd/system/oksa.service.d/cores.conf
wheels=
cores=

fail() {
    echo "error: $1" >&2
    exit 1
}

while [ $# -gt 0 ]; do
    case $1 in
    --wheels) wheels=${2:-} && [ -d "$wheels" ] || fail "--wheels needs a folder that exists" ;;
    --cores) cores=${2:-} && taskset --cpu-list "$cores" true 2>/dev/null || fail "--cores needs this machine's cores, like 1-3" ;;
    -h | --help) echo "$usage" && exit ;;
    *) fail "$1 is not an option
$usage" ;;
    esac
    shift 2
done
[ "$(id -u)" = 0 ] || fail "run this as root"
command -v systemd-sysusers >/dev/null || fail "this machine has no systemd"

need() {
    for package; do
        if [ "$(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null)" != installed ]; then
            apt-get update -qq
            DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "$@"
        fi
    done
}

need python3-venv
# The genicam wheel links to libpython, which Debian's Python does not bring.
need "lib$(py3versions --default)"
[ -n "$wheels" ] || need ca-certificates gcc libc6-dev libsystemd-dev pkg-config python3-dev

# Each installation has a folder of its own, so a running station, or a failed upgrade, keeps the one it has.
mkdir -p $home
release=$(mktemp -d "$home/release-$(date +%Y%m%d)-XXXX")
trap 'rm -rf "$release"' EXIT
trap 'exit 1' HUP INT TERM
chmod 755 "$release"
/usr/bin/python3 -m venv "$release"
echo "Installing into $release"
if [ -n "$wheels" ]; then
    extras=camera,systemd
    ! ls "$wheels"/asyncua-*.whl >/dev/null 2>&1 || extras=$extras,opcua
    "$release/bin/pip" install --quiet --no-compile --no-index --find-links "$wheels" "oksa[$extras]"
else
    "$release/bin/pip" install --quiet --no-compile "$(dirname "$here")[camera,opcua,systemd]"
fi
# On every core, unlike pip. The service cannot write here, so it would otherwise compile each module at each start.
"$release/bin/python" -m compileall -qq -j 0 -x /tests/ "$release/lib" || true
"$release/bin/python" -c 'import cv2, harvesters.core, numba, oksa_daemon.processes.supervisor.supervisor, systemd.daemon'
trap - EXIT

[ ! -L $home/current ] || ln -sfn "$(readlink $home/current)" $home/previous
ln -sfn "$release" $home/current
ln -sfn $home/current/bin/oksa /usr/local/bin/oksa
for old in "$home"/release-*; do
    if [ "$old" != "$release" ] && [ "$old" != "$(readlink $home/previous)" ]; then
        echo "$old/" | grep -qsFf - /proc/[0-9]*/cmdline || rm -rf "$old"
    fi
done

install -D -m 644 "$here/oksa.sysusers" /etc/sysusers.d/oksa.conf
install -D -m 644 "$here/oksa.tmpfiles" /etc/tmpfiles.d/oksa.conf
install -D -m 644 "$here/oksa.service" /etc/systemd/system/oksa.service
systemd-sysusers /etc/sysusers.d/oksa.conf
systemd-tmpfiles --create /etc/tmpfiles.d/oksa.conf
# Memory for USB cameras: now, at each boot, and when usbcore loads later. A higher limit, or none (0), is left alone.
usb_megabytes=$(cat /sys/module/usbcore/parameters/usbfs_memory_mb 2>/dev/null || echo 16)
if [ "$usb_megabytes" -gt 0 ] && [ "$usb_megabytes" -lt 1000 ]; then
    install -D -m 644 "$here/oksa-usb.tmpfiles" /etc/tmpfiles.d/oksa-usb.conf
    systemd-tmpfiles --create /etc/tmpfiles.d/oksa-usb.conf
    mkdir -p /etc/modprobe.d
    echo "options usbcore usbfs_memory_mb=1000" >/etc/modprobe.d/oksa-usb.conf
fi
[ -e /etc/oksa/station.toml ] || install -m 644 "$here/station.toml" /etc/oksa/station.toml

if [ -n "$cores" ] || [ ! -e $cores_file ]; then
    count=$(getconf _NPROCESSORS_ONLN)
    mkdir -p "$(dirname $cores_file)"
    printf '[Service]\nCPUAffinity=%s\n' "${cores:-$((count >= 4))-$((count - 1))}" >$cores_file
fi
[ ! -d /run/systemd/system ] || systemctl daemon-reload

if systemctl --quiet is-active oksa 2>/dev/null; then
    echo "Installed. The station goes on with the earlier release until: systemctl restart oksa"
else
    echo "Installed. Set up /etc/oksa/station.toml and its recipe, then: systemctl enable --now oksa"
fi
