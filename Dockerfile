FROM golang:1.27.5-alpine3.23 AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod \
    --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags="-s -w" -o /out/conclave .

# Alpine has the root certificates that providers need, and wget for the health check.
FROM alpine:3.23.3
ENV CONCLAVE_HOME=/var/lib/conclave
RUN adduser -D -u 10001 -h "$CONCLAVE_HOME" conclave && chmod 700 "$CONCLAVE_HOME"
COPY --from=build /out/conclave /usr/local/bin/conclave
USER 10001
WORKDIR $CONCLAVE_HOME
EXPOSE 9464
HEALTHCHECK --interval=10s --timeout=3s --start-period=30s \
    CMD ["wget", "-q", "-Y", "off", "-O", "/dev/null", "http://127.0.0.1:9464/healthz"]
ENTRYPOINT ["conclave"]
CMD ["worker", "--listen", "0.0.0.0:9464"]
