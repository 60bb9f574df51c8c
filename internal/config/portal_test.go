package config

import (
	"slices"
	"strings"
	"testing"
)

func TestAPortalBeyondLoopbackWithNoURLIsWarnedOf(t *testing.T) {
	for text, want := range map[string]bool{
		"portal.listen = '0.0.0.0:8090'":                                    true,
		"portal.listen = ':8090'":                                           true,
		"portal.listen = '127.0.0.1:8090'":                                  false,
		"portal.listen = ':8090'\nportal.url = 'https://callbacks.example'": false,
	} {
		warnings := load(t, source(t, text)).Warnings
		if slices.ContainsFunc(warnings, func(warning string) bool { return strings.Contains(warning, "links begin with http://127.0.0.1:8090") }) != want {
			t.Errorf("%q gave the warnings %q", text, warnings)
		}
	}
}
