#!/usr/bin/env python3
"""The processes that listen on a port, in any network namespace."""

import argparse
import sys

import isotop

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("port", type=int)
port = parser.parse_args().port

snapshot = isotop.snapshot("sockets", without="all", interval=0)
# A UDP server's socket is bound, but not connected.
listeners = [socket for socket in snapshot.sockets.where(local_port=port)
             if socket.state in ("listen", "unconnected")]
for socket in listeners:
    owner = f"{socket.pid} {socket.process_name!r}" if socket.pid else "(owner not known)"
    print(socket.protocol, socket.local_address, owner)

for status in snapshot.source_status:
    if status.state != "active":
        print(f"{status.name} is {status.state}: {status.reason}", file=sys.stderr)
sys.exit(0 if listeners else 1)
