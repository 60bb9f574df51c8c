# Build from the repository's root: docker build -f deploy/Dockerfile -t redial .
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o redial ./cmd/redial

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /src/redial /usr/bin/redial
USER 65532:65532
# Mount the directory and not the file, or a config that is replaced is never seen.
ENV REDIAL_CONFIG=/etc/redial/config.toml
# The API and the console; the portal, if the config has it.
EXPOSE 8080 8090
HEALTHCHECK --interval=10s --timeout=6s --start-period=60s CMD ["/usr/bin/redial", "ready"]
ENTRYPOINT ["/usr/bin/redial"]
CMD ["serve"]
