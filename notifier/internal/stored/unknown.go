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

// messageMembers are the names that a message gives a meaning to. Those of a head are among them.
var messageMembers = func() map[string]bool {
	names := map[string]bool{}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[message]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		names[name] = true
	}
	return names
}()

// forMessage leaves out a member of a head whose name a message uses for something else.
func (u unknownMembers) forMessage() unknownMembers {
	kept := maps.Clone(u)
	maps.DeleteFunc(kept, func(name string, _ jsontext.Value) bool { return messageMembers[name] })
	return kept
}
