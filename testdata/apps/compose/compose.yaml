# First: CGO_ENABLED=0 GOOS=linux go build -o testdata/apps/compose/careful ./testdata/apps/go/careful
name: shop

x-shop: &shop
  build: .
  environment:
    AMQP_URL: amqp://shop:not-for-the-logs@rabbitmq:5672/shop
    LISTEN_HOST: 0.0.0.0
  depends_on:
    rabbitmq:
      condition: service_healthy

services:
  rabbitmq:
    image: rabbitmq:4.2
    environment:
      RABBITMQ_DEFAULT_USER: shop
      RABBITMQ_DEFAULT_PASS: not-for-the-logs
      RABBITMQ_DEFAULT_VHOST: shop
    healthcheck:
      test: rabbitmq-diagnostics -q check_port_connectivity
      interval: 5s
    volumes:
      - queues:/var/lib/rabbitmq

  api:
    <<: *shop
    command: [api]
    ports:
      - 127.0.0.1:${PORT:-8080}:8080

  worker:
    <<: *shop
    command: [worker]

volumes:
  queues:
