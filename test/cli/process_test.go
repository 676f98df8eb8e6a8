package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
)

// A process runs beside its script, which can read its output before it ends.
type process struct {
	cmd    *exec.Cmd
	input  io.Writer
	output string // the file that takes both of its streams
	exited chan struct{}
}

// spawn NAME PROGRAM ARG... starts a process.
func (w *world) spawn(args []string) {
	p := &process{cmd: w.proxy.Command(args[1], args[2:]...), output: w.MkAbs(args[0] + ".out"), exited: make(chan struct{})}
	output, err := os.Create(p.output)
	w.Check(err)
	defer output.Close()
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.Env = w.MkAbs("."), output, output, nil
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "TMP", "SYSTEMROOT", "OCX_HOME", "CODEX_HOME"} {
		p.cmd.Env = append(p.cmd.Env, name+"="+w.Getenv(name))
	}
	p.input, err = p.cmd.StdinPipe()
	w.Check(err)
	w.Check(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // exits reads the code
		close(p.exited)
	}()
	w.processes[args[0]] = p
	w.Defer(func() {
		_ = p.cmd.Process.Kill() // it may have ended
		<-p.exited
	})
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// await NAME PATTERN waits for a process to write a match, and prints its output so far.
func (w *world) await(args []string) {
	p, pattern := w.processes[args[0]], regexp.MustCompile("(?m)"+args[1])
	defer func() { fmt.Fprint(w.Stdout(), w.ReadFile(p.output)) }()
	w.eventually(args[1], func() bool { return p.ended() || pattern.MatchString(w.ReadFile(p.output)) })
	if !pattern.MatchString(w.ReadFile(p.output)) {
		w.Fatalf("%s ended without writing %s", args[0], args[1])
	}
}

// type NAME LINE gives a process a line of input.
func (w *world) typeLine(args []string) {
	_, err := fmt.Fprintln(w.processes[args[0]].input, args[1])
	w.Check(err)
}

// signal NAME SIGNAL sends one.
func (w *world) signal(args []string) {
	signals := map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "KILL": os.Kill}
	w.Check(w.processes[args[0]].cmd.Process.Signal(signals[args[1]]))
}

// exits NAME CODE waits for a process to end, and prints its output. A signal's code is -1.
func (w *world) exits(args []string) {
	p := w.processes[args[0]]
	w.eventually(args[0]+" to exit", p.ended)
	fmt.Fprint(w.Stdout(), w.ReadFile(p.output))
	w.wantCode(p.cmd.ProcessState.ExitCode(), args[1])
}

// fails CODE PROGRAM ARG... is `! exec` with an exit code.
func (w *world) fails(args []string) {
	err := w.Exec(args[1], args[2:]...)
	exit, ok := errors.AsType[*exec.ExitError](err)
	if !ok {
		w.Fatalf("it did not fail with an exit code: %v", err)
	}
	w.wantCode(exit.ExitCode(), args[0])
}

func (w *world) wantCode(got int, want string) {
	if strconv.Itoa(got) != want {
		w.Fatalf("the exit code is %d, want %s", got, want)
	}
}
