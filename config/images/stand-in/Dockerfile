# A real RabbitMQ release in the official image's layout, for machines that reach no registry.
ARG BASE
FROM $BASE
COPY release /opt/release
COPY docker-entrypoint.sh /usr/local/bin/
# The official image has no network tools, so nothing may come to rely on them here.
RUN rm -f /usr/sbin/nft /sbin/ip /bin/ip /sbin/tc /bin/ss \
 && chmod 755 /usr/local/bin/docker-entrypoint.sh \
 && ln -s /opt/release/lib/rabbitmq /opt/rabbitmq \
 && sed -i 's/^SYS_PREFIX=.*/SYS_PREFIX=/' /opt/rabbitmq/sbin/rabbitmq-defaults \
 && echo 'rabbitmq:x:999:999::/var/lib/rabbitmq:/bin/sh' >> /etc/passwd \
 && echo 'rabbitmq:x:999:' >> /etc/group \
 && install -d -o 999 -g 999 -m 1777 /var/lib/rabbitmq /var/log/rabbitmq /etc/rabbitmq /etc/rabbitmq/conf.d \
 && printf 'loopback_users.guest = false\nlog.console = true\n' > /etc/rabbitmq/conf.d/10-defaults.conf \
 && echo '[rabbitmq_management,rabbitmq_prometheus].' > /etc/rabbitmq/enabled_plugins
ENV PATH=/opt/rabbitmq/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/opt/release/bin \
    HOME=/var/lib/rabbitmq LANG=C.UTF-8 LC_ALL=C.UTF-8
VOLUME /var/lib/rabbitmq
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["rabbitmq-server"]
