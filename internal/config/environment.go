package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/knadh/koanf/providers/env/v2"
	"github.com/knadh/koanf/v2"

	"github.com/redial-notifier/redial/notifier/wire"
)

const variablePrefix = "REDIAL_"

// notAKey matches the command line's own variables, and those that Kubernetes sets for a service named redial.
var notAKey = regexp.MustCompile(`^REDIAL_(SERVER|TOKEN|CONFIG)=|^\w*_(SERVICE_(HOST|PORT\w*)=|PORT=tcp:|PORT_\d+_\w+=)`)

type variable struct {
	path   []string
	isList bool
}

// variables names each key that the environment can set, as REDIAL_DELIVERY_HOST_RATE does delivery.host_rate.
func variables(profiles []string) map[string]variable {
	known := map[string]variable{}
	add := func(path []string, value reflect.Value) {
		if value.Kind() != reflect.Map && value.Type() != reflect.TypeFor[[]tokenKeys]() {
			name := strings.ToUpper(strings.ReplaceAll(strings.Join(path, "_"), "-", "_"))
			known[variablePrefix+name] = variable{path: path, isList: value.Kind() == reflect.Slice}
		}
	}
	eachKey(reflect.ValueOf(document{}), nil, add)
	for _, profile := range append(profiles, wire.DefaultProfile) {
		eachKey(reflect.ValueOf(profileKeys{}), []string{"profiles", profile}, add)
	}
	return known
}

// loadEnvironment refuses an unknown variable within a table of the config, and warns of any other.
func loadEnvironment(k *koanf.Koanf, environ []string) (warnings []string, refused error) {
	known, tables := variables(k.MapKeys("profiles")), map[string]bool{}
	for _, v := range known {
		tables[v.path[0]] = true
	}
	err := k.Load(env.Provider(delimiter, env.Opt{
		Prefix:      variablePrefix,
		EnvironFunc: func() []string { return slices.DeleteFunc(slices.Clone(environ), notAKey.MatchString) },
		TransformFunc: func(name, text string) (string, any) {
			v, found := known[name]
			table, _, _ := strings.Cut(strings.TrimPrefix(name, variablePrefix), "_")
			switch {
			case v.isList:
				return strings.Join(v.path, delimiter), splitList(text)
			case found:
				return strings.Join(v.path, delimiter), strings.TrimSpace(text)
			case tables[strings.ToLower(table)]:
				refused = fmt.Errorf("the variable %s: is not a key of the config", name)
			default:
				warnings = append(warnings, fmt.Sprintf("the variable %s is not a key of the config, and is ignored", name))
			}
			return "", nil
		},
	}), nil)
	return warnings, errors.Join(err, refused)
}

// splitList reads a,b and also ["a", "b"], into the type that a list of TOML has.
func splitList(text string) []any {
	list := []any{}
	for entry := range strings.SplitSeq(strings.TrimPrefix(strings.TrimSuffix(strings.TrimSpace(text), "]"), "["), ",") {
		entry = strings.Trim(entry, ` "'`)
		if entry != "" {
			list = append(list, entry)
		}
	}
	return list
}
