package allocate

import (
	"cmp"

	"portctl/pkg/internal/fault"
	"portctl/pkg/internal/policy"
)

// Filters are the numbers that the policy denies. Any of them may be nil.
type Filters struct {
	// Pool holds for everybody, and each of Draws for the target that Take is given.
	Pool  *policy.Filter
	Draws map[string]*policy.Filter
}

// Obey makes draws pass over denied numbers.
func (a *Allocator) Obey(filters Filters) { a.filters = filters }

// noneAllowed returns the refusal of a draw that found no number and met denied ones, or else nil.
func (a *Allocator) noneAllowed() error {
	denial := cmp.Or(a.drawing.FirstDenial(), a.filters.Pool.FirstDenial())
	if denial == nil {
		return nil
	}
	return fault.New(fault.Refused, "the range %s has no free number that is allowed: %s [%s]",
		a.numbers.pool.Range, denial.Message, policy.Rule).WithHint("%s", denial.Hint)
}
