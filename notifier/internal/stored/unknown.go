package stored

import (
	"maps"
	"reflect"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// unknownMembers are those of a message or a head that a later release wrote, by name.
// An entry carries them through every rewrite, and from either form to the other.
type unknownMembers map[string]jsontext.Value

// The names that each form gives a meaning to.
var headMembers, messageMembers = memberNames[head](), memberNames[message]()

func memberNames[Form head | message]() map[string]bool {
	names := map[string]bool{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[Form]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names[name] = true
	}
	return names
}

// except leaves out the members that came from one form, and whose names the other uses for something else.
func (u unknownMembers) except(taken map[string]bool) unknownMembers {
	kept := maps.Clone(u)
	maps.DeleteFunc(kept, func(name string, _ jsontext.Value) bool { return taken[name] })
	return kept
}
