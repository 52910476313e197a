# The context is a folder with a static Linux build of portctl:
#   CGO_ENABLED=0 GOOS=linux go build -o .build/image/ ./cmd/portctl
#   docker build -f cmd/portctl/Dockerfile .build/image
# Alpine brings CA certificates, /tmp, and the shell that a CI job needs.
FROM alpine:3.22
COPY portctl /usr/local/bin/portctl
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/portctl"]
