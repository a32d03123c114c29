#!/bin/sh
# Like the official image: RabbitMQ's own commands run as its user, and others as they are.
set -eu
case "$(id -u):$1" in
0:rabbitmq*)
	[ "$1" != rabbitmq-server ] || find /var/lib/rabbitmq ! -user rabbitmq -exec chown rabbitmq {} +
	exec setpriv --reuid rabbitmq --regid rabbitmq --clear-groups "$@"
	;;
esac
exec "$@"
