package stored

import "time"

// Time converts Unix milliseconds, as Redis keeps them. Zero is no time.
func Time(milliseconds int64) time.Time {
	if milliseconds == 0 {
		return time.Time{}
	}
	return time.UnixMilli(milliseconds).UTC()
}

// Millis is the inverse of Time. It rounds up, so that nothing becomes due early.
func Millis(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return at.Add(time.Millisecond - 1).UnixMilli()
}

// Duration converts a span of milliseconds.
func Duration(milliseconds int64) time.Duration {
	return time.Duration(milliseconds) * time.Millisecond
}
