package release

import (
	"strings"
	"testing"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/redial-notifier/redial/internal/e2e/rig"
)

// observeMetrics scrapes an instance that has just started, with the parts on that have metrics of their own.
// The metrics of Go and of the process are the library's, and are left out.
func observeMetrics(t *testing.T) facts {
	r, found := rig.New(t, "results.queue = true").Use(rig.NewSQLite(t)).Start(), facts{}
	r.AwaitDatabase()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(call(t, r, "GET /metrics", "").body))
	rig.Check(t, err)
	for name, family := range families {
		if !strings.HasPrefix(name, "redial_") {
			continue
		}
		found.add("%s is a %s", name, strings.ToLower(family.GetType().String()))
		for _, series := range family.GetMetric() {
			for _, label := range series.GetLabel() {
				found.add("%s has %s=%q", name, label.GetName(), strings.Replace(label.GetValue(), r.Namespace(), "NAMESPACE", 1))
			}
			for _, bucket := range series.GetHistogram().GetBucket() {
				found.add("%s has a bucket up to %v", name, bucket.GetUpperBound())
			}
		}
	}
	return found
}
