package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// leafCommands lists the commands that do something, less cobra's own.
func leafCommands(parent *cobra.Command) (leaves []*cobra.Command) {
	for _, cmd := range parent.Commands() {
		switch {
		case cmd.Hidden || cmd.Name() == "completion":
		case cmd.HasSubCommands():
			leaves = append(leaves, leafCommands(cmd)...)
		default:
			leaves = append(leaves, cmd)
		}
	}
	return leaves
}

func TestTheManualHasEveryCommandAndFlagAndNoOther(t *testing.T) {
	manual, err := os.ReadFile("../../docs/cli.md")
	if err != nil {
		t.Fatal(err)
	}
	documented, flag := map[string][]string{}, regexp.MustCompile(`--[a-z-]+`)
	for _, row := range regexp.MustCompile("(?m)^\\| `(ocx [^`]+)` \\|[^|]*\\|(.*)").FindAllStringSubmatch(string(manual), -1) {
		documented[row[1]] = slices.Sorted(slices.Values(flag.FindAllString(row[2], -1)))
	}
	built := map[string][]string{}
	for _, cmd := range leafCommands(newEnv("test").rootCommand()) {
		var flags []string
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			if !f.Hidden {
				flags = append(flags, "--"+f.Name)
			}
		})
		built[cmd.Parent().CommandPath()+" "+cmd.Use] = flags
	}
	if diff := cmp.Diff(built, documented); diff != "" {
		t.Errorf("docs/cli.md is out of step (-built +documented):\n%s", diff)
	}
}

func TestEveryCommandHasAnExampleOfItself(t *testing.T) {
	for _, cmd := range leafCommands(newEnv("test").rootCommand()) {
		if !strings.Contains(cmd.Example, cmd.CommandPath()) {
			t.Errorf("%s has no example", cmd.CommandPath())
		}
	}
}
