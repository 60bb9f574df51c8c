package desk

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redial-notifier/redial/internal/ledger"
	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/resealing"
	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/internal/stored"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// warnings says in words what an operator should look at. It is never nil.
func (o Overview) warnings(summary store.Summary, status wire.Status) []string {
	current := o.Settings.Load()
	return append([]string{}, slices.Concat(lossWarnings(status.OneCopy), damageWarnings(summary), o.Instance.Redis.Warnings(), current.Warnings,
		instanceWarnings(status.Instances), formatWarnings(summary), intakeWarnings(o.Instance.IntakeConsumer),
		heldWarnings(current, o.Instance.Keys, summary.Aside), resultWarnings(status.Results, stored.Time(summary.Now)),
		archiveWarnings(summary, status), resealing.Warnings(summary, status))...)
}

func lossWarnings(losses []wire.OneCopy) (warnings []string) {
	for _, loss := range losses {
		since, until := loss.Since.Format(time.RFC3339), "their next attempts are due"
		if !loss.Until.IsZero() {
			until = loss.Until.Format(time.RFC3339)
		}
		if loss.Lost == wire.StoreRedis {
			warnings = append(warnings, fmt.Sprintf("Redis lost data at %s, so counts and lists are incomplete, and pauses and cancellations are forgotten. "+
				"The notifications that were waiting have one copy, in RabbitMQ, until %s", since, until))
		} else {
			warnings = append(warnings, fmt.Sprintf("RabbitMQ lost messages at %s: some notifications have one copy, in Redis, and are being published again", since))
		}
	}
	return warnings
}

func damageWarnings(summary store.Summary) []string {
	if summary.DamagedTotal == 0 {
		return nil
	}
	return []string{fmt.Sprintf("%d damaged in Redis, and set aside until their messages rebuild them or they are cancelled, among them: %s",
		summary.DamagedTotal, strings.Join(slices.Sorted(slices.Values(summary.Damaged)), ", "))}
}

func formatWarnings(summary store.Summary) []string {
	if summary.Format <= summary.Readable {
		return nil
	}
	return []string{fmt.Sprintf("an instance of an earlier release is running, but the namespace has format %d: stop it, as it may send what was cancelled", summary.Format)}
}

func intakeWarnings(intake *tiers.Consumer) []string {
	if err := intake.Stuck(); err != nil {
		return []string{fmt.Sprintf(`intake is stuck (see "Intake is stuck" in the runbook): %v`, err)}
	}
	return nil
}

func instanceWarnings(instances []wire.Instance) (warnings []string) {
	if slices.ContainsFunc(instances, func(instance wire.Instance) bool { return instance.Config != instances[0].Config }) {
		warnings = append(warnings, "the instances run different configs, so a notification follows the ladder of whichever makes its attempt")
	}
	var keys []string
	for _, instance := range instances {
		if instance.Keys != "" && !slices.Contains(keys, instance.Keys) { // the first release does not say
			keys = append(keys, instance.Keys)
		}
	}
	if len(keys) > 1 {
		warnings = append(warnings, "the instances have different signing keys, so a merchant may refuse what some of them send")
	}
	for _, instance := range instances {
		if instance.NotConsuming != "" {
			warnings = append(warnings, fmt.Sprintf("the instance %s is not consuming: %s", instance.Name, instance.NotConsuming))
		}
		if instance.ConfigProblem != "" {
			warnings = append(warnings, fmt.Sprintf("the config of %s: %s", instance.Name, instance.ConfigProblem))
		}
	}
	return warnings
}

func heldWarnings(current *settings.Settings, keys *seal.Ring, groups []store.Count) (warnings []string) {
	for _, counted := range groups {
		group := store.Group(counted.Name)
		profile, merchant := group.Needs()
		switch lacking := current.Lacking(group, keys); {
		case counted.Value == 0:
		case lacking == store.HoldProfile:
			warnings = append(warnings, fmt.Sprintf("%d held: the profile %q is not in the config", counted.Value, profile))
		case lacking == store.HoldSealed:
			warnings = append(warnings, fmt.Sprintf("%d held: their content is %v", counted.Value, &seal.MissingKeyError{ID: ledger.KeyAwaitedBy(group)}))
		case lacking == store.HoldKey:
			warnings = append(warnings, fmt.Sprintf("%d held: the profile %q has no key for the merchant %q", counted.Value, profile, merchant))
		}
	}
	return warnings
}
