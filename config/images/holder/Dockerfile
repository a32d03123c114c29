# The holder owns a node's network namespace and has the tools that faults need.
FROM debian:bookworm-slim
ARG PACKAGES
RUN apt-get update \
 && apt-get install --yes --no-install-recommends $PACKAGES \
 && rm -rf /var/lib/apt/lists/*
