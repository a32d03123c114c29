FROM scratch
COPY careful /careful
ENTRYPOINT ["/careful"]
