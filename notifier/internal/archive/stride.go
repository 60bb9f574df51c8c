package archive

// stride is how many rows a transaction takes. It shrinks after a failure and grows back after a success,
// so that a database which is too slow for the usual number still gets its work done.
type stride struct {
	halvings int
}

// mostHalvings leaves a few rows.
const mostHalvings = 8

func (s *stride) of(usual int) int { return max(usual>>s.halvings, 1) }

func (s *stride) note(err error) {
	if err != nil {
		s.halvings = min(s.halvings+2, mostHalvings)
	} else {
		s.halvings = max(s.halvings-1, 0)
	}
}
