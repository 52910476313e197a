package httpapi

import (
	"slices"
	"sync"

	"portctl/pkg/internal/inventory"
	"portctl/pkg/internal/operation"
)

// job is one request on its way through the queue. Whoever removes it from there answers it, so
// a request that was turned away can never be applied.
type job struct {
	// verb is nil for a listing.
	verb operation.Verb
	// gone is closed once the client has hung up.
	gone <-chan struct{}
	done chan answer
}

// answer ends a job.
type answer struct {
	ports  []inventory.Port
	commit string
	err    *failure
}

func newJob(verb operation.Verb, gone <-chan struct{}) *job {
	return &job{verb: verb, gone: gone, done: make(chan answer, 1)}
}

func (j *job) isListing() bool { return j.verb == nil }

func (j *job) abandoned() bool {
	select {
	case <-j.gone:
		return true
	default:
		return false
	}
}

func answerAll(jobs []*job, a answer) {
	for _, j := range jobs {
		j.done <- a
	}
}

// queue holds the jobs that no batch has taken yet.
type queue struct {
	// arrived wakes the worker.
	arrived chan struct{}
	limit   int

	mu     sync.Mutex
	jobs   []*job
	closed bool
}

func newQueue(limit int) *queue { return &queue{arrived: make(chan struct{}, 1), limit: limit} }

func (q *queue) add(j *job) *failure {
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.closed:
		return stopping()
	case len(q.jobs) >= q.limit:
		return queueFull(q.limit)
	}
	q.jobs = append(q.jobs, j)
	select {
	case q.arrived <- struct{}{}:
	default:
	}
	return nil
}

// withdraw removes a job, and reports false where a batch has it already.
func (q *queue) withdraw(j *job) bool {
	return len(q.remove(1, func(other *job) bool { return other == j })) == 1
}

// next removes up to limit jobs of the oldest one's kind: writes, or listings.
func (q *queue) next(limit int) []*job {
	var oldest *job
	return q.remove(limit, func(j *job) bool {
		if oldest == nil {
			oldest = j
		}
		return j.isListing() == oldest.isListing()
	})
}

// reject answers every job that is waiting.
func (q *queue) reject(f *failure) {
	answerAll(q.remove(q.limit, func(*job) bool { return true }), answer{err: f})
}

// close rejects the jobs that are waiting, and all later ones.
func (q *queue) close() {
	q.mu.Lock()
	q.closed = true
	q.mu.Unlock()
	q.reject(stopping())
}

func (q *queue) remove(limit int, match func(*job) bool) (removed []*job) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = slices.DeleteFunc(q.jobs, func(j *job) bool {
		if len(removed) == limit || !match(j) {
			return false
		}
		removed = append(removed, j)
		return true
	})
	return removed
}

func (q *queue) length() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}
