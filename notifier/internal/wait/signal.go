package wait

// Signal tells one receiver that there is work. Signals that it has not taken yet count as one.
type Signal chan struct{}

// NewSignal returns one that has not been sent.
func NewSignal() Signal { return make(Signal, 1) }

// Send never waits.
func (s Signal) Send() {
	select {
	case s <- struct{}{}:
	default:
	}
}
