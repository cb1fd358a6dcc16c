#!/bin/sh
# Creates TEMPORAL_NAMESPACE with RETENTION. One that exists is left as it is,
# since a shorter retention would delete runs.
set -eu
: "${TEMPORAL_ADDRESS:?}" "${TEMPORAL_NAMESPACE:?}" "${RETENTION:?}"

# Repeats a command until it succeeds, and shows its last error if it never does.
await() {
	tries=0
	until output=$("$@" 2>&1); do
		tries=$((tries + 1))
		if [ "$tries" -ge 60 ]; then
			printf '%s\n' "$output" >&2
			return 1
		fi
		sleep 1
	done
}

await temporal operator cluster health
if ! temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" >/dev/null 2>&1; then
	temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention "$RETENTION"
fi
# The server takes some seconds to serve a new namespace, and workers start next.
await temporal workflow count --namespace "$TEMPORAL_NAMESPACE"
echo "Namespace $TEMPORAL_NAMESPACE is ready."
