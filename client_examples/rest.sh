#!/bin/sh
# The REST calls, with curl. Usage: rest.sh BODY.json [URL]
# BODY.json is like {"layout": "canonical", "frames": [{"t": 0, "hands": [{"joints": [...]}]}, ...]}
set -eu
body=${1:?Usage: rest.sh BODY.json [URL]}
url=${2:-http://127.0.0.1:8000}

call() {
    curl --silent --show-error --fail-with-body --write-out '\n' \
        --header 'Content-Type: application/json' \
        ${HANDCUE_API_KEY:+--header "Authorization: Bearer $HANDCUE_API_KEY"} "$@"
}

call "$url/v1/sets/default"                     # the labels
call "$url/v1/classify" --data-binary "@$body"  # the one gesture in a trimmed clip
call "$url/v1/detect" --data-binary "@$body"    # every gesture in a recording
