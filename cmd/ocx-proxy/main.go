// Command ocx-proxy is the server that Codex's base URL points at.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/jonboulle/clockwork"

	"github.com/ocxproxy/ocx-proxy/internal/app"
	"github.com/ocxproxy/ocx-proxy/internal/config"
)

func main() {
	dir := flag.String("home", "", "the proxy's home")
	flag.Parse()
	if err := serve(*dir); err != nil {
		log.Fatal(err)
	}
}

func serve(dir string) error {
	home, err := config.FindHome(dir, "")
	if err != nil {
		return err
	}
	a, err := app.Open(app.Options{Home: home, Version: "dev", Clock: clockwork.NewRealClock(), Log: os.Stderr})
	if err != nil {
		return err
	}
	defer a.Close()
	listener, err := a.Listen()
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return a.Run(ctx, listener)
}
