package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/ocxproxy/ocx-proxy/internal/account"
	"github.com/ocxproxy/ocx-proxy/internal/files"
)

const maxKeyInput = 64 << 10

func (e *env) addKeyCommand() *cobra.Command {
	var provider, variable string
	var replace bool
	cmd := &cobra.Command{
		Use:   "add-key ID",
		Short: "Add an API key as an account, or replace its key",
		Long: `Add an API key as an account, or replace its key. The key is read from a hidden
prompt, standard input or a variable; never from an argument, which the shell's
history would keep.`,
		Example: `  ocx account add-key paid
  ocx account add-key paid --env OPENAI_API_KEY
  ocx account add-key hub-2 --provider hub < key.txt`,
		ValidArgsFunction: e.completeAccountAt(0),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, id := cmd.Context(), args[0]
		home, cfg, err := e.settings()
		if err != nil {
			return err
		}
		if err := account.NewEditor(home, cfg).CheckName(id); err != nil {
			return err
		}
		key, err := e.readKey(ctx, id, variable)
		if err != nil {
			return err
		}
		change, err := account.NewEditor(home, cfg).AddKey(ctx, id, provider, key, replace)
		if err != nil {
			return offerReplace(err)
		}
		return e.welcome(ctx, home, change)
	}
	cmd.Flags().StringVar(&provider, "provider", "", "the `name` of the provider that takes the key (default openai)")
	cmd.Flags().StringVar(&variable, "env", "", "read the key from this environment `variable`")
	cmd.Flags().BoolVar(&replace, "replace", false, "overwrite the account even if it is a login, or another provider's")
	return e.jsonFlag(cmd)
}

func (e *env) readKey(ctx context.Context, id, variable string) (string, error) {
	if variable != "" {
		if key := strings.TrimSpace(os.Getenv(variable)); key != "" {
			return key, nil
		}
		// The name is not repeated, in case the shell has put the key in its place.
		return "", errors.New("the variable that --env names is not set; give its name without a $, and export it")
	}
	input, err := e.readSecret(ctx, markupf("API key for %s (hidden): ", bold(id)))
	if err != nil {
		return "", err
	}
	switch words := strings.Fields(string(files.DecodeText(input))); {
	case len(words) == 0:
		return "", errors.New("no key was given; type it at the prompt, pipe it in, or name its variable with --env")
	case len(words) > 1 || len(input) >= maxKeyInput:
		return "", errors.New("the input is more than a key; give the key alone, or use `ocx account import` for a file of credentials")
	default:
		return words[0], nil
	}
}

// readSecret reads a line from a terminal without showing it, or else all of the input.
func (e *env) readSecret(ctx context.Context, prompt markup) ([]byte, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(e.in, maxKeyInput)) }
	fd := int(e.in.Fd())
	if state, err := term.GetState(fd); err == nil {
		e.err.print("%s", prompt)
		defer e.err.line("")
		defer func() { _ = term.Restore(fd, state) }() // or Ctrl-C would leave typing hidden
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var secret []byte
	done := make(chan error, 1)
	go func() {
		var err error
		secret, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return secret, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
