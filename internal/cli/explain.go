package cli

import (
	"net/http"

	"github.com/spf13/cobra"

	"github.com/ocxproxy/ocx-proxy/internal/admin"
)

func (e *env) explainCommand() *cobra.Command {
	var model, thread, key string
	cmd := &cobra.Command{
		Use:     "explain",
		Short:   "Show where the next turn would go, and why",
		Example: "  ocx explain\n  ocx explain --model combo/daily --thread THREAD",
		RunE: func(cmd *cobra.Command, _ []string) error {
			var x admin.Explanation
			running, err := e.ask(cmd.Context(), http.MethodGet, route("/explain", "model", model, "thread", thread, "client_key", key), &x)
			if err != nil {
				return err
			}
			defer e.noteIfStale(running)
			return e.report(x, func() { e.showExplanation(x) })
		},
	}
	cmd.Flags().StringVar(&model, "model", "", "the `model` of the turn (default any ordinary one)")
	cmd.Flags().StringVar(&thread, "thread", "", "the `thread` of the turn (default a new one)")
	cmd.Flags().StringVar(&key, "key", "", "the `name` of the client key that sends it")
	return e.jsonFlag(cmd)
}

func (e *env) showExplanation(x admin.Explanation) {
	switch now := e.clock.Now(); {
	case x.Account != "":
		e.out.line("The next turn goes to %s (%s).", bold(x.Account), x.Reason)
	case x.Busy:
		e.out.line("The next turn waits for a free slot (%s).", x.Reason)
	case !x.Until.IsZero():
		e.out.line("No account can serve the next turn for %s (until %s).", span(x.Until.Sub(now)), wallTime(x.Until, now))
	default:
		e.out.line("No account can serve the next turn; `ocx status` says what to do.")
	}
	if x.Left != "" {
		e.out.line("The thread leaves its account (%s).", x.Left)
	}
	t := newTable()
	for i, v := range x.Verdicts {
		if i == 0 {
			t.row()
		}
		verdict := yellow("out")
		if v.Eligible {
			verdict = green("could serve")
		}
		t.row("  "+v.Account, verdict, v.Reason)
	}
	e.out.table(t)
}

// noteIfStale follows a report that a running proxy might give differently.
func (e *env) noteIfStale(running bool) {
	if !running {
		e.err.line("%s", dim("The proxy is not running; this is from what it last knew."))
	}
}
