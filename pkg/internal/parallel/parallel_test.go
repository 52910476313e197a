package parallel

import (
	"slices"
	"testing"
)

func TestEachItemIsVisitedOnce(t *testing.T) {
	for _, count := range []int{0, 1, 2, 1000} {
		visits := make([]int, count)
		Each(slices.Repeat([]int{1}, count), func(i, one int) { visits[i] += one })
		if !slices.Equal(visits, slices.Repeat([]int{1}, count)) {
			t.Errorf("%d items were visited %v times", count, visits)
		}
	}
}
