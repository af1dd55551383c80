"""Prints a service's busiest functions, and then the next call of the first: busiest.py SERVICE"""

import sys

from frametap.client import Client

service = sys.argv[1]
with Client() as client:
    top = client.top(service, sort="calls", since="10m", limit=3)
    for row in top:
        print(row["calls"], row["function"])
    print(f"({top.quality})")

    with client.watch(service, top[0]["function"], hits=1, ttl="1m") as hits:
        for hit in hits:
            print(hit["function"], hit["values"])
