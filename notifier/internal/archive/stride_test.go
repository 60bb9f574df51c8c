package archive

import (
	"errors"
	"slices"
	"testing"
)

func TestAStrideShrinksAfterFailuresAndGrowsBack(t *testing.T) {
	var s stride
	var got []int
	slow := errors.New("too slow")
	for _, err := range []error{slow, slow, slow, slow, slow, nil, nil, nil, nil, nil, nil, nil, nil, nil} {
		s.note(err)
		got = append(got, s.of(1024))
	}
	if want := []int{256, 64, 16, 4, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 1024}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
