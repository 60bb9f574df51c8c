package tiers

// AwayError means that RabbitMQ could not be reached, or did not do what it was asked. The same call may succeed later.
type AwayError struct{ Err error }

func (e *AwayError) Error() string { return "RabbitMQ: " + e.Err.Error() }
func (e *AwayError) Unwrap() error { return e.Err }
