#!/bin/sh
# make-image.sh IMAGE OFFSET KEY writes, OFFSET bytes into IMAGE, a root file system that starts an SSH server.
# Root logs in with the public KEY or, if that is empty, with no password.
set -eu
PATH=$PATH:/usr/sbin:/sbin
image=$1 offset=$2 key=$3
root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
cd "$root"
chmod 755 .
mkdir -p bin sbin dev etc proc sys tmp root/.ssh

cp "$(command -v busybox)" bin/
for applet in $(busybox --list | grep -vx busybox); do ln -s busybox "bin/$applet"; done
cp "$(command -v dropbear)" sbin/
ldd sbin/dropbear | grep -o '/[^ ]*' | xargs cp -L --parents -t .
dropbearkey -t ed25519 -f etc/host-key >/dev/null

echo 'root::0:0::/root:/bin/sh' >etc/passwd
echo "$key" >root/.ssh/authorized_keys
if [ -n "$key" ]; then passwords=-s; else passwords=-B; fi
cat >sbin/init <<END
#!/bin/sh
mount -t proc proc /proc
mount -t sysfs sysfs /sys
mount -t debugfs debugfs /sys/kernel/debug
ifconfig eth0 10.0.2.15
exec dropbear -F -E -r /etc/host-key $passwords
END
chmod +x sbin/init
chmod -R go-w root

mke2fs -q -F -t ext4 -d . -E "offset=$offset" "$image" 64M
for path in /root /root/.ssh /root/.ssh/authorized_keys; do echo "set_inode_field $path uid 0"; done |
	debugfs -w -f - "$image?offset=$offset" >/dev/null
