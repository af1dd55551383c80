#!/bin/sh
# Prints a service's busiest functions, from the local collector: busiest.sh SERVICE
set -eu

cd "${FRAMETAP_HOME:-${XDG_STATE_HOME:-$HOME/.local/state}/frametap}"
grpcurl -plaintext -d @ unix:collector.sock frametap.v1.QueryService/Top <<EOF
{"selection": {"service": "$1"}, "order": "TOP_ORDER_CALLS", "limit": 3}
EOF
