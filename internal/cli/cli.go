// Package cli is the command line: flags in, text out, a file for each command.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/wattmark/wattmark/internal/compat/aiperf"
	"github.com/wattmark/wattmark/internal/secret"
	"github.com/wattmark/wattmark/internal/view/report"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitBadInput    = 2
	exitGate        = 3
	exitInterrupted = 130
	exitPipeClosed  = 141
)

// Environment is the process around a command.
type Environment struct {
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	LookupEnv      func(string) (string, bool)
}

// Getenv is a variable's value, or "".
func (env Environment) Getenv(name string) string {
	value, _ := env.LookupEnv(name)
	return value
}

// An exit ends the program with a status, and a message unless err is nil. Any
// other error from a command is bad usage or input.
type exit struct {
	status int
	err    error
}

func (e exit) Error() string { return fmt.Sprint(e.err) }

func (e exit) Unwrap() error { return e.err }

func rootCommand(env Environment) *cobra.Command {
	root := &cobra.Command{
		Use:   "wattmark",
		Short: "Measure what LLM inference costs in joules, and how sure that figure is",
		Example: `  wattmark run -e sim
  wattmark doctor
  wattmark measure -- python generate.py
  wattmark profile -m my-model -u localhost:8000 --endpoint-type chat --streaming --request-count 200`,
		Version:          version(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { env.restoreCards() },
	}
	cobra.EnableCommandSorting = false
	group(root, "Start an engine and measure it", runCommand(env), studyCommand(env), tuneCommand(env))
	group(root, "Load a running server", profileCommand(env), analyzeCommand(env), configCommand(env))
	group(root, "Measure other work", measureCommand(env), proxyCommand(env), watchCommand(env), importCommand(env))
	group(root, "Read results", reportCommand(env), exportCommand(env), packCommand(env), scoreCommand(env), compareCommand(env), checkCommand(env), billCommand(env))
	group(root, "Predict energy", idleCommand(env), recordCommand(env), estimateCommand(env), capacityCommand(env), profilesCommand(env))
	group(root, "Set up", doctorCommand(env), simCommand(env))
	root.SetCompletionCommandGroupID("Set up")
	root.AddCommand(append(signposts(), nodeCommand(env), bridgeCommand(env))...)
	root.Flags().Bool("version", false, "print the version") // or cobra would take -v for it
	root.SetUsageFunc(printUsage)
	root.SetFlagErrorFunc(usageError)
	return root
}

// Main runs one command line, and returns its exit status. Cancelling ctx
// interrupts the command.
func Main(ctx context.Context, args []string, env Environment) int {
	err := execute(ctx, aiperf.RewriteArgs(args), env)
	if err == nil {
		return exitDone
	}
	e, ok := errors.AsType[exit](err)
	if !ok {
		e = exit{exitBadInput, err}
	}
	if errors.Is(e.err, syscall.EPIPE) { // whoever read the output has had enough
		if ctx.Err() != nil {
			return exitInterrupted
		}
		return exitPipeClosed
	}
	if e.err != nil {
		fmt.Fprintln(env.Stderr, "wattmark:", report.Printable(secret.Text(e.err.Error())))
	}
	return e.status
}

func execute(ctx context.Context, args []string, env Environment) error {
	// A parse leaves its mark on a command, so this one is of a tree of its own.
	cmd, rest, err := rootCommand(env).Find(args)
	if err == nil && !cmd.DisableFlagParsing {
		if err := refuseRepeats(cmd, rest); err != nil {
			return err
		}
	}
	root := rootCommand(env)
	root.SetOut(env.Stdout)
	root.SetErr(env.Stderr)
	root.SetArgs(args)
	cmd, err = root.ExecuteContextC(ctx)
	names := flagNames(cmd.Flags())
	if e, ok := errors.AsType[exit](err); ok {
		return exit{e.status, names.Spell(e.err)}
	}
	return names.Spell(err)
}

func version() string {
	info, ok := debug.ReadBuildInfo()
	if ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
