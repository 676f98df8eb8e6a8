package cli

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"

	"github.com/ocxproxy/ocx-proxy/internal/config"
)

func (e *env) configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "config",
		Short:   "Check and show the settings",
		Example: "  ocx config check\n  ocx config show",
	}
	cmd.AddCommand(
		e.jsonFlag(&cobra.Command{
			Use:     "check",
			Short:   "Name every fault in the settings",
			Example: "  ocx config check\n  ocx config check --config draft.yaml",
			RunE:    func(*cobra.Command, []string) error { return e.checkConfig() },
		}),
		e.jsonFlag(&cobra.Command{
			Use:     "show",
			Short:   "Print the settings with their defaults, and without their secrets",
			Example: "  ocx config show\n  ocx config show --json | jq .pool",
			RunE:    func(*cobra.Command, []string) error { return e.showConfig() },
		}))
	return cmd
}

// A configReport is the outcome of `ocx config check`.
type configReport struct {
	File     string        `json:"file"`
	Valid    bool          `json:"valid"`
	Faults   config.Faults `json:"faults"`
	Warnings []string      `json:"warnings"` // accounts that would be skipped
}

func (e *env) checkConfig() error {
	home, err := e.home()
	if err != nil {
		return err
	}
	skipped, err := e.tryConfig(home)
	r := configReport{File: home.ConfigFile, Valid: err == nil, Faults: config.Faults{}, Warnings: []string{}}
	if err != nil && !errors.As(err, &r.Faults) {
		r.Faults = config.Faults{{File: home.ConfigFile, Message: err.Error()}}
	}
	for _, problem := range skipped {
		r.Warnings = append(r.Warnings, problem.Error())
	}
	return errors.Join(err, e.report(r, func() {
		if _, missing := os.Stat(r.File); r.Valid && missing != nil {
			e.out.done("There is no %s, so the defaults apply.", r.File)
		} else if r.Valid {
			e.out.done("%s is valid.", r.File)
		}
		for _, warning := range r.Warnings {
			e.out.paragraph(yellow("!"), warning)
		}
	}))
}

// tryConfig reads the settings, and the files that they name, as a start would.
func (e *env) tryConfig(home config.Home) (skipped []error, err error) {
	cfg, err := config.Load(home)
	if err != nil {
		return nil, err
	}
	if cfg.TLS.CertFile != "" {
		if _, err := tls.LoadX509KeyPair(cfg.TLS.CertFile, cfg.TLS.KeyFile); err != nil {
			return nil, fmt.Errorf("tls.cert_file and tls.key_file must be a certificate and its key, in PEM form: %w", err)
		}
	}
	_, skipped, err = e.loadAccounts(home, cfg)
	return skipped, err
}

func (e *env) showConfig() error {
	_, cfg, err := e.settings()
	if err != nil {
		return err
	}
	text, err := yaml.MarshalWithOptions(cfg.Show(), yaml.IndentSequence(true))
	if err != nil {
		return err
	}
	return e.report(cfg.Show(), func() {
		for line := range strings.Lines(string(text)) {
			e.out.line("%s", strings.TrimSuffix(line, "\n"))
		}
	})
}
