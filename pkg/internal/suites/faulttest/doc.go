// Package faulttest runs the portctl binary against real git through a faulty proxy, and checks what
// it reports against the repo's history. Its tests need the build tag e2e.
package faulttest
