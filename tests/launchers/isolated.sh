#!/bin/sh
# Runs a command where it can reach nothing but loopback, and see no process but its own.
#
# Launchers dial the public addresses that moto makes up, and `sky api stop` kills every SkyPilot
# server that it can see. When the command ends, the kernel kills whatever it left running.
set -eu

if [ $$ != 1 ]; then
    exec unshare --map-root-user --net --pid --mount-proc --kill-child sh "$0" "$@"
fi

ip link set lo up
# moto takes public addresses from this range. A test can then stand in for what an instance serves.
ip route add local 54.214.0.0/16 dev lo
# SkyPilot's server and queue have fixed ports, which no outgoing connection may take by chance.
echo 46580,50011 >/proc/sys/net/ipv4/ip_local_reserved_ports
"$@"
# This shell stays as process 1, to collect the orphans.
exit
