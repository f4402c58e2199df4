# From the root of a checkout: docker build -f docs/deploy/Dockerfile -t substrate .
FROM --platform=$BUILDPLATFORM golang:1.26 AS build
ARG TARGETOS TARGETARCH
ARG VERSION=devel
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
# The binary holds the time zones, the Constitution and the dashboard, so it needs no other file.
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/substrate ./cmd/substrate \
 && mkdir /out/empty

FROM scratch
# For judges, sources, the webhook and the fleet over HTTPS.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/substrate /bin/substrate
# A new Docker volume takes the owner of the folder that it covers.
COPY --from=build --chown=65532:65532 /out/empty /data
COPY --from=build --chown=65532:65532 /out/empty /run/substrate
COPY --from=build --chown=65532:65532 /out/empty /tmp
USER 65532:65532
ENV PATH=/bin SUBSTRATE_DATA=/data/substrate
VOLUME /data
EXPOSE 7411
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m CMD ["substrate", "health"]
ENTRYPOINT ["substrate"]
# Only the container's own network reaches that address. Publish the port on 127.0.0.1, or behind TLS.
CMD ["serve", "--listen=0.0.0.0:7411", "--allow-plain-http"]
