package desk

import (
	"fmt"
	"slices"

	"github.com/redial-notifier/redial/notifier/internal/settings"
	"github.com/redial-notifier/redial/notifier/wire"
	"github.com/redial-notifier/redial/store"
	"github.com/redial-notifier/redial/tiers"
)

// warnings says in words what an operator should look at. It is never nil.
func (o Overview) warnings(summary store.Summary, status wire.Status) []string {
	current := o.Settings.Load()
	return append([]string{}, slices.Concat(o.Instance.Redis.Warnings(), current.Warnings,
		instanceWarnings(status.Instances), intakeWarnings(o.Instance.IntakeConsumer), heldWarnings(current, summary.Aside))...)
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
	for _, instance := range instances {
		if instance.ConfigProblem != "" {
			warnings = append(warnings, fmt.Sprintf("the config of %s: %s", instance.Name, instance.ConfigProblem))
		}
	}
	return warnings
}

func heldWarnings(current *settings.Settings, groups []store.Count) (warnings []string) {
	for _, counted := range groups {
		group := store.Group(counted.Name)
		profile, merchant := group.Needs()
		switch lacking := current.Lacking(group); {
		case counted.Value == 0:
		case lacking == store.HoldProfile:
			warnings = append(warnings, fmt.Sprintf("%d held: the profile %q is not in the config", counted.Value, profile))
		case lacking == store.HoldKey:
			warnings = append(warnings, fmt.Sprintf("%d held: the profile %q has no key for the merchant %q", counted.Value, profile, merchant))
		}
	}
	return warnings
}
