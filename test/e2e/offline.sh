#!/bin/sh
# Runs a command in a network namespace that has only loopback (Linux), so that the third-party
# programs under test can reach nothing but the servers that the test starts.
exec unshare --map-root-user --net sh -c 'ip link set lo up && exec "$@"' sh "$@"
