package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ocxproxy/ocx-proxy/internal/account"
	"github.com/ocxproxy/ocx-proxy/internal/account/importer"
	"github.com/ocxproxy/ocx-proxy/internal/config"
)

func (e *env) importCommand() *cobra.Command {
	var options importer.Options
	cmd := &cobra.Command{
		Use:   "import PATH",
		Short: "Bring logins and keys over from another tool",
		Long: `Bring logins and keys over from a file or folder of Codex, CLIProxyAPI, opencodex
or codex-lb. A login can have only one owner: once it is copied, the other tool
must stop using it. With --link the other tool stays the owner.`,
		Example: "  ocx account import ~/.cli-proxy-api --dry-run\n  ocx account import ~/other/auth.json --link",
		RunE:    func(cmd *cobra.Command, args []string) error { return e.importPath(cmd.Context(), args[0], options) },
	}
	cmd.Flags().BoolVar(&options.Link, "link", false, "point at the files instead of copying them")
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "report what would happen, and change nothing")
	return e.jsonFlag(cmd)
}

func (e *env) importPath(ctx context.Context, path string, options importer.Options) error {
	home, cfg, err := e.settings()
	if err != nil {
		return err
	}
	report, err := importer.Import(ctx, home, cfg, path, options)
	if err != nil {
		return err
	}
	if !options.DryRun {
		err = e.admit(ctx, home, report)
	}
	if report.Count(account.Skipped) == len(report.Results) {
		err = errors.New("nothing there could be imported")
	}
	return errors.Join(err, e.report(report, func() { e.showImport(report, options.DryRun) }))
}

// admit brings imported accounts into the pool, paused if they were at their source.
func (e *env) admit(ctx context.Context, home config.Home, report importer.Report) (faults error) {
	e.reload(ctx, home)
	for _, r := range report.Results {
		if !r.Paused {
			continue
		}
		if _, _, err := e.act(ctx, r.ID, "pause"); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s is imported, but not paused as it was; run `ocx account pause %[1]s`: %w", r.ID, err))
		}
	}
	return faults
}

func (e *env) showImport(report importer.Report, dryRun bool) {
	t := newTable("RESULT", "ACCOUNT", "FROM", "NOTE")
	for _, r := range report.Results {
		paint := green
		switch r.Action {
		case account.Unchanged:
			paint = dim
		case account.Skipped:
			paint = yellow
		}
		t.row(paint(r.Action), cmp.Or(r.ID, none), strings.TrimSpace(filepath.Base(r.File)+" "+r.Record), importNote(r))
	}
	e.out.table(t)

	var counts []string
	for _, action := range []account.Action{account.Added, account.Updated, account.Unchanged, account.Skipped} {
		if n := report.Count(action); n > 0 {
			counts = append(counts, fmt.Sprint(n, " ", action))
		}
	}
	if dryRun {
		e.out.line("\nThis was a dry run, which changed nothing. It would end with %s.", strings.Join(counts, ", "))
	} else {
		e.out.line("\n%s.", strings.Join(counts, ", "))
	}
	if report.Notice != "" {
		e.out.paragraph(yellow("!"), report.Notice)
	}
}

func importNote(r importer.Result) string {
	var notes []string
	if r.Linked {
		notes = append(notes, "linked")
	}
	if r.Paused {
		notes = append(notes, "paused")
	}
	if r.Priority != 0 {
		notes = append(notes, fmt.Sprint("priority ", r.Priority))
	}
	if r.Reason != "" {
		notes = append(notes, r.Reason)
	}
	return strings.Join(notes, ", ")
}
