package runner

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"
)

// This file runs the short commands by which a host is questioned.

const answerTime = 8 * time.Second

// ask runs a command that must answer soon.
func ask(ctx context.Context, within time.Duration, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.WaitDelay = time.Second
	out, err := cmd.CombinedOutput()
	if ctx.Err() != nil {
		err = fmt.Errorf("no answer within %s", within)
	}
	return string(out), err
}

// HasModule reports whether a Python could import a module, without the wait for that.
func HasModule(ctx context.Context, python, module string) bool {
	// -c puts the working folder on the path, where any folder of that name would pass for the module.
	const script = "import sys; sys.path = [p for p in sys.path if p]; import importlib.util; sys.exit(not importlib.util.find_spec(sys.argv[1]))"
	_, err := ask(ctx, answerTime, python, "-c", script, module)
	return err == nil
}

func lastWords(text string) string {
	text = strings.Join(strings.Fields(text), " ")
	return strings.ToValidUTF8(text[max(0, len(text)-300):], "")
}

// firstOnPath is the first of the programs that is there, or else the first.
func firstOnPath(programs ...string) (program string, found bool) {
	for _, p := range programs {
		if _, err := exec.LookPath(p); err == nil {
			return p, true
		}
	}
	return programs[0], false
}
