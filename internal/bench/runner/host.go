package runner

import (
	"context"
)

// host runs a job as it is.
type host struct{}

func (host) Kind() string                                  { return OnHost }
func (host) Check(context.Context) error                   { return nil }
func (host) Digest(context.Context, string) (string, bool) { return "", true }
func (host) Pull(string) []string                          { return nil }
func (host) Remove(string) []string                        { return nil }
func (host) Host() string                                  { return "127.0.0.1" }
func (host) Command(j Job) (Command, error)                { return Command{j.Args, j.Env}, nil }
