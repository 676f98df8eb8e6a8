package cli

import (
	"net/url"

	"github.com/spf13/cobra"
)

func (e *env) dashboardCommand() *cobra.Command {
	var noBrowser bool
	cmd := &cobra.Command{
		Use:     "dashboard",
		Short:   "Open the dashboard, signed in",
		Example: "  ocx dashboard\n  ocx dashboard --no-browser",
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		home, err := e.home()
		if err != nil {
			return err
		}
		c, err := findProxy(cmd.Context(), home)
		if err != nil {
			return err
		}
		defer c.close()
		link := c.url + "/#token=" + url.QueryEscape(c.token)
		if !noBrowser && openBrowser(link) {
			e.out.done("The dashboard is open in your browser, at %s", cyan(c.url+"/"))
			return nil
		}
		e.err.line("Open this link, and keep it to yourself: it holds the admin token.")
		e.out.line("%s", cyan(link))
		return nil
	}
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return cmd
}
