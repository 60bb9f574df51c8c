package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
)

// Root is the repository's top directory, whatever the working directory is.
func Root() string {
	_, thisFile, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(thisFile), "..", "..", "..")
}

// binaryUnderTest builds redial into dir. If REDIAL_TEST_BINARY holds the absolute path of another build, the tests run that one
// instead, which shows whether a new test fails on an older version.
func binaryUnderTest(dir string) (string, error) {
	if other := os.Getenv("REDIAL_TEST_BINARY"); other != "" {
		if !filepath.IsAbs(other) {
			return "", fmt.Errorf("REDIAL_TEST_BINARY is %q, but must be an absolute path: each test runs in a directory of its own", other)
		}
		return exec.LookPath(other)
	}
	tests, _ := debug.ReadBuildInfo()
	race := slices.Contains(tests.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	binary := filepath.Join(dir, "redial")
	return binary, Build(Root(), binary, fmt.Sprint("-race=", race), "-ldflags=-w") // with no debugger's tables, it links sooner
}

// Build compiles the redial whose source is in the directory source. It runs there, and not in the tests' module, so that the binary
// has the versions of the libraries that users get.
func Build(source, binary string, flags ...string) error {
	build := exec.Command("go", slices.Concat([]string{"build", "-o", binary}, flags, []string{"./cmd/redial"})...)
	build.Dir = source
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building redial in %s: %w\n%s", source, err, output)
	}
	return nil
}
