package httpapi

import (
	"fmt"
	"io"
	"time"

	"github.com/VictoriaMetrics/metrics"

	"portctl/pkg/internal/report"
)

// meters are what /metrics shows.
type meters struct {
	set                  *metrics.Set
	seconds              []float64
	batchSize, batchTime *metrics.PrometheusHistogram
}

func newMeters(q *queue, h *health) *meters {
	metrics.ExposeMetadata(true) // Without TYPE lines, scrapers take a histogram for loose numbers.
	m := &meters{set: metrics.NewSet(), seconds: []float64{.005, .025, .05, .1, .25, .5, 1, 2.5, 5, 10, 30}}
	m.batchSize = m.set.NewPrometheusHistogramExt("portctl_batch_size", []float64{1, 2, 4, 8, 16, 32, 64, 128, 256})
	m.batchTime = m.set.NewPrometheusHistogramExt("portctl_batch_duration_seconds", m.seconds)
	m.set.NewGauge("portctl_queue_length", func() float64 { return float64(q.length()) })
	m.set.NewGauge("portctl_ready", func() float64 {
		if h.ready() {
			return 1
		}
		return 0
	})
	// A counter that first appears at 1 shows no increase, and an alert would miss it.
	for _, result := range []string{"landed", "lost", "refused", "failed", "unknown"} {
		m.pushes(result)
	}
	return m
}

func (m *meters) pushes(result string) *metrics.Counter {
	return m.set.GetOrCreateCounter(fmt.Sprintf("portctl_push_attempts_total{result=%q}", result))
}

func (m *meters) pushed(result string) { m.pushes(result).Inc() }

func (m *meters) batched(size int, start time.Time) {
	m.batchSize.Update(float64(size))
	m.batchTime.UpdateDuration(start)
}

func (m *meters) answered(route string, status int, start time.Time) {
	m.set.GetOrCreateCounter(fmt.Sprintf(`portctl_http_requests_total{route=%q,code="%d"}`, route, status)).Inc()
	m.set.GetOrCreatePrometheusHistogramExt(fmt.Sprintf("portctl_http_request_duration_seconds{route=%q}", route), m.seconds).UpdateDuration(start)
}

// count creates its gauges late, so that a server that has not read the repo does not report it full.
func (m *meters) count(c report.Census) {
	for status, n := range map[string]int{"free": c.Free, "open": c.Open, "reserved": c.Reserved, "mapped": c.Mapped} {
		m.set.GetOrCreateGauge(fmt.Sprintf("portctl_ports{status=%q}", status), nil).Set(float64(n))
	}
}

func (m *meters) write(w io.Writer) {
	m.set.WritePrometheus(w)
	metrics.WriteProcessMetrics(w)
}
