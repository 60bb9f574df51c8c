package config

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const first, second = "[profiles.default]\nladder = ['1s']\n", "[profiles.default]\nladder = ['2s']\n"

// followed is a Follower whose polls the test makes.
type followed struct {
	Follower
	applied []*Config
	problem error
}

func follow(t *testing.T, s Source) *followed {
	f := &followed{}
	f.Follower = Follower{Source: s, Started: load(t, s), Report: func(problem error) { f.problem = problem },
		Apply: func(next *Config) error { f.applied = append(f.applied, next); return nil }}
	f.begin()
	return f
}

func (f *followed) settle() {
	for range stillPolls + 1 {
		f.poll()
	}
}

func TestAnEditIsAppliedOnceHoweverItWasSaved(t *testing.T) {
	for name, edit := range map[string]func(f *followed, path, other string) error{
		"in place":           func(_ *followed, path, _ string) error { return os.WriteFile(path, []byte(second), 0o600) },
		"an editor's rename": func(_ *followed, path, other string) error { return os.Rename(other, path) },
		"a symlink's swap": func(_ *followed, path, other string) error {
			return errors.Join(os.Symlink(other, path+".link"), os.Rename(path+".link", path))
		},
		"removed and made again": func(f *followed, path, other string) error {
			err := os.Remove(path)
			f.settle()
			return errors.Join(err, os.Rename(other, path))
		},
		"written in parts": func(f *followed, path, other string) error {
			err := os.WriteFile(path, []byte("[profiles.default]\n"), 0o600)
			f.poll()
			f.poll()
			return errors.Join(err, os.Rename(other, path))
		},
	} {
		s := source(t, first)
		f := follow(t, s)
		f.settle()
		write(t, s.Path+".new", second)
		if err := edit(f, s.Path, s.Path+".new"); err != nil {
			t.Fatal(err)
		}
		f.settle()
		f.settle()
		if len(f.applied) != 1 || f.applied[0].Engine.Profiles["default"].Ladder[0].String() != "2s" || f.problem != nil {
			t.Errorf("%s: applied %d times; problem: %v", name, len(f.applied), f.problem)
		}
	}
}

func TestABadEditChangesNothingAndSaysWhy(t *testing.T) {
	const guarded = first + "[[tokens]]\nname = 'a'\nrole = 'viewer'\ntoken_file = 'a.token'\n"
	for text, want := range map[string]string{"": "missing or empty", "[profiles.default]\nladder = ['1": "line 2",
		"[profiles.default]\nladder = [1]": "no unit", first: "removing the last one"} {
		s := source(t, guarded)
		f := follow(t, s)
		write(t, s.Path, text)
		f.settle()
		if len(f.applied) > 0 || f.problem == nil || !strings.Contains(f.problem.Error(), want) {
			t.Errorf("%q: applied %d times; problem: %v", text, len(f.applied), f.problem)
		}
		write(t, s.Path, guarded)
		f.settle()
		if len(f.applied) != 1 || f.problem != nil {
			t.Errorf("%q, mended: applied %d times; problem: %v", text, len(f.applied), f.problem)
		}
	}
}

func TestAKeyThatNeedsARestartSaysSo(t *testing.T) {
	s := source(t, first)
	f := follow(t, s)
	write(t, s.Path, "namespace = 'other'\n"+second+"[delivery]\nconcurrency = 9\n")
	f.settle()
	if len(f.applied) != 1 || f.problem == nil || !strings.Contains(f.problem.Error(), "delivery.concurrency, namespace needs a restart") {
		t.Errorf("applied %d times; problem: %v", len(f.applied), f.problem)
	}
}

func TestTheFilesThatTheConfigNamesAreFollowedToo(t *testing.T) {
	s := source(t, "[profiles.a]\nsigning = 'standard'\nsecrets_dir = 'keys'\n[profiles.b]\nsigning = 'standard'\nsecret_file = 'late.key'")
	f := follow(t, s)
	for i, name := range []string{"keys/43.key", "keys/42.key", "late.key"} {
		write(t, filepath.Join(filepath.Dir(s.Path), name), standardKey+standardKey)
		f.settle()
		if len(f.applied) != i+1 {
			t.Fatalf("%s was not noticed: %v", name, f.problem)
		}
	}
	if profiles := f.applied[2].Engine.Profiles; profiles["b"].Secret == "" || profiles["a"].MerchantSecrets["43"] == "" {
		t.Error("a new key is missing")
	}
}
