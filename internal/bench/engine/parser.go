package engine

import (
	"encoding/json"
	"path"
)

// This file is how an engine's own parser is asked about its arguments, with no model loaded.

// VerdictsFile is where, within its folder, CheckLaunch's program writes a Verdict to a line.
const VerdictsFile = "verdicts.jsonl"

// A Case is one set of arguments.
type Case struct {
	Spec Spec `json:"spec"`
	// Command is that of the engine's own server, or nil if our worker would be started.
	Command []string `json:"command"`
}

// A Verdict is empty for arguments that the engine takes.
type Verdict struct {
	Refused   string `json:"refused"`
	Unchecked string `json:"unchecked"`
}

// NewCase is what Launch would start.
func (e Engine) NewCase(s Spec, offline bool) (Case, error) {
	if offline && e.HasWorker() {
		return Case{Spec: s}, nil
	}
	l, err := e.Server(s)
	return Case{Spec: s, Command: l.Args}, err
}

// CheckLaunch is one process that judges all the cases, for an engine that is a Python module. It may
// stop early, after a verdict that says why.
func (e Engine) CheckLaunch(cases []Case, workDir string) (Launch, error) {
	const name = "cases.json"
	first := cases[0].Spec
	l, err := workerLaunch(first)
	if err != nil {
		return l, err
	}
	l.Args = []string{first.Python, "-B", path.Join(workDir, "wattmark_check.py"), e.Module, path.Join(workDir, name), path.Join(workDir, VerdictsFile)}
	l.Env = map[string]string{}
	if e.Env != nil {
		l.Env = e.Env(first)
	}
	l.Env["HF_HUB_OFFLINE"] = "1"
	l.Files[name], err = json.Marshal(cases)
	return l, err
}
