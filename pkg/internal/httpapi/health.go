package httpapi

import "sync/atomic"

// health is what the worker last learned of the repo. It starts out neither ready nor failing.
type health struct {
	last atomic.Pointer[error]
}

func (h *health) set(err error) { h.last.Store(&err) }

func (h *health) ready() bool {
	last := h.last.Load()
	return last != nil && *last == nil
}

// failure returns why the repo cannot be used, or nil.
func (h *health) failure() error {
	if last := h.last.Load(); last != nil {
		return *last
	}
	return nil
}
