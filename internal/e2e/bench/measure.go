package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// giveUpAfter bounds every wait, so that the benchmark ends whatever its subject does.
const giveUpAfter = 10 * time.Minute

// until polls for a condition, and returns how long it took.
func (b *bench) until(every time.Duration, condition func() bool) time.Duration {
	began := time.Now()
	for ; !condition(); time.Sleep(every) {
		check(b.ctx.Err())
		if time.Since(began) > giveUpAfter {
			check(errors.New("gave up waiting"))
		}
	}
	return time.Since(began)
}

func percentile[Value cmp.Ordered](values []Value, share float64) Value {
	return slices.Sorted(slices.Values(values))[int(share*float64(len(values)-1)+0.5)]
}

func median[Value cmp.Ordered](values []Value) Value { return percentile(values, 0.5) }

func ms(duration time.Duration) string { return fmt.Sprintf("%.1f ms", duration.Seconds()*1000) }

// cpuTime is what a process has used so far, in user and system mode.
func cpuTime(pid int) time.Duration {
	_, stat, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)))), ") ")
	fields := strings.Fields(stat)
	return time.Duration(must(strconv.Atoi(fields[11]))+must(strconv.Atoi(fields[12]))) * 10 * time.Millisecond
}

// The fields of a process's status: its resident memory now, and the most that it has had.
const resident, peak = "VmRSS:", "VmHWM:"

func (s *subject) memoryMiB(field string) int {
	_, rest, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Pid())))), field)
	return must(strconv.Atoi(strings.Fields(rest)[0])) >> 10
}

// allocatedBytes is all that Redial's heap has handed out so far. The relay does not tell, and counts as zero.
func (s *subject) allocatedBytes() int {
	if s.api == nil {
		return 0
	}
	response, err := http.Get("http://" + s.address + "/metrics")
	check(err)
	metrics := must(io.ReadAll(response.Body))
	check(response.Body.Close())
	_, rest, _ := strings.Cut(string(metrics), "\ngo_memstats_alloc_bytes_total ")
	return int(must(strconv.ParseFloat(strings.Fields(rest)[0], 64)))
}

func (b *bench) redisBytes() int { return must(strconv.Atoi(b.redisInfo("Memory", "used_memory"))) }
