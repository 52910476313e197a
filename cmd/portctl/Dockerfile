# The context is a folder with a static Linux build of portctl; see docs/install.md.
# Alpine brings CA certificates, /tmp, and the shell that a CI job needs.
FROM alpine:3.22
COPY portctl /usr/local/bin/portctl
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/portctl"]
