// Package bench measures the portctl binary beside scripts around git, and prints Markdown tables.
// Its tests need the build tag bench; `make bench` runs them. A missed target is shown, and fails nothing.
package bench
