#!/bin/sh
# Sends orders to the publisher on $PORT, and prints the token of each one that it accepts.
# A refusal is no failure: the caller knows of it, and nothing is owed.
for n in $(seq 50); do
	token="order-$STOAT_ROUND-$n"
	if curl --silent --fail --noproxy '*' --max-time 20 --output /dev/null --request POST "http://127.0.0.1:${PORT:-8080}/publish/$token"; then
		echo "$token"
	fi
	sleep 0.03
done
