package notifier

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/redial-notifier/redial/internal/seal"
	"github.com/redial-notifier/redial/notifier/internal/settings"
)

// newIdle returns one that is never run, and so connects to nothing.
func newIdle(t *testing.T) *Notifier {
	n, err := New(DefaultOptions())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(n.closeStores)
	return n
}

// The reloadable options are listed by hand, so this notices one that is added to Options and not to that list.
func TestAReloadTakesEveryOptionOfTheSecondGroupAndNoneOfTheFirst(t *testing.T) {
	var given Options
	fields := reflect.ValueOf(&given).Elem()
	for i := range fields.NumField() {
		makeNonZero(fields.Field(i))
	}
	merged := reflect.ValueOf(Options{}.reloadedFrom(given))
	firstReloadable, _ := fields.Type().FieldByName("Profiles")
	for i := range merged.NumField() {
		if isTaken := !merged.Field(i).IsZero(); isTaken != (i >= firstReloadable.Index[0]) {
			t.Errorf("%s: is taken: %t", merged.Type().Field(i).Name, isTaken)
		}
	}
}

// makeNonZero leaves an interface nil, as it has no value to give it.
func makeNonZero(value reflect.Value) {
	switch value.Kind() {
	case reflect.Struct:
		makeNonZero(value.Field(0))
	case reflect.Map:
		value.Set(reflect.MakeMap(value.Type()))
	case reflect.Slice:
		value.Set(reflect.MakeSlice(value.Type(), 0, 0))
	case reflect.Pointer:
		value.Set(reflect.New(value.Type().Elem()))
	case reflect.String:
		value.SetString("set")
	case reflect.Bool:
		value.SetBool(true)
	case reflect.Int, reflect.Int64:
		value.SetInt(1)
	}
}

func TestARefusedReloadChangesNothing(t *testing.T) {
	n, options := newIdle(t), DefaultOptions()
	before := n.settings.Load()
	options.EncryptionKeys, _ = seal.NewLine()
	options.Retention, options.PortalURL = time.Minute, "no URL"
	if err := n.Reconfigure(t.Context(), options); err == nil || n.settings.Load() != before || n.encryptionKeys.Sealing() != nil {
		t.Errorf("after %v, the keys are %v", err, n.encryptionKeys.IDs())
	}
	options.PortalURL = ""
	if err := n.Reconfigure(t.Context(), options); err != nil || n.settings.Load().Retention != time.Minute || n.encryptionKeys.Sealing() == nil {
		t.Errorf("once it is corrected: %v, and the keys are %v", err, n.encryptionKeys.IDs())
	}
}

func TestMovesAreFollowedToTheirEndAndALoopIsRefused(t *testing.T) {
	options := Options{Rules: map[string]HostRule{
		"a.example": {MoveTo: "http://b.example"}, "b.example": {MoveTo: "https://c.example"}, "c.example": {Retired: true}}}
	rules, err := options.followRules()
	if want := (settings.Rule{Scheme: "https", Host: "c.example", Retired: true}); err != nil || rules["a.example"] != want {
		t.Errorf("the rules are %+v: %v", rules, err)
	}
	options.Rules["c.example"] = HostRule{MoveTo: "https://a.example"}
	if _, err := options.followRules(); err == nil || !strings.Contains(err.Error(), "a.example to b.example to c.example to a.example") {
		t.Errorf("a loop gave %v", err)
	}
}
