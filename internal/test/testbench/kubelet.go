package testbench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"golang.org/x/net/websocket"
)

// This file plays the scheduler and the kubelet of Kubernetes' one node.

const nodeName, nodeGPUs = "node1", 2

type fields = map[string]any

type podContainer struct {
	Name, Image   string
	Command, Args []string
	Env           []struct {
		Name, Value string
		ValueFrom   struct{ SecretKeyRef struct{ Name, Key string } }
	}
	VolumeMounts []struct{ Name, MountPath string }
	Resources    struct{ Limits map[string]string }
}

type pod struct {
	Metadata struct{ Name, DeletionTimestamp string }
	Spec     struct {
		NodeName                   string
		ActiveDeadlineSeconds      int
		InitContainers, Containers []podContainer
		Volumes                    []struct {
			Name                  string
			PersistentVolumeClaim struct{ ClaimName string }
		}
	}

	volumes map[string]string
	stop    context.CancelFunc
	started bool // its main container; the node's lock guards this
}

type node struct {
	t                   testing.TB
	api                 *kubeAPI
	dir, claim, program string
	env                 []string

	mu   sync.Mutex
	pods map[string]*pod // those that it holds
	gpus int             // in use
}

func startNode(t testing.TB, api *kubeAPI, claim, program string, env []string) *node {
	t.Helper()
	n := &node{t: t, api: api, dir: t.TempDir(), claim: claim, program: program, env: env, pods: map[string]*pod{}}
	routes := http.NewServeMux()
	routes.Handle("/exec/bench/{pod}/{container}", websocket.Server{Handler: n.exec, Handshake: func(c *websocket.Config, _ *http.Request) error {
		c.Protocol = []string{"v5.channel.k8s.io"}
		return nil
	}})
	server := httptest.NewTLSServer(routes)
	t.Cleanup(server.Close)
	_, port, _ := net.SplitHostPort(server.Listener.Addr().String())
	Must(t, api.call(t.Context(), http.MethodPost, "/api/v1/nodes", `{"metadata": {"name": "`+nodeName+`"}, "status": {
		"addresses": [{"type": "InternalIP", "address": "127.0.0.1"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": `+port+`}}}}`, nil))

	var all sync.WaitGroup
	t.Cleanup(all.Wait)
	all.Go(func() {
		for ctx := t.Context(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			var list struct{ Items []*pod }
			_ = api.call(ctx, http.MethodGet, inBench+"/pods", "", &list) // or else next time
			for _, p := range list.Items {
				n.reconcile(ctx, p, &all)
			}
		}
	})
	return n
}

// reconcile takes on a pod that is new and fits, or stops one that is being deleted.
func (n *node) reconcile(ctx context.Context, p *pod, all *sync.WaitGroup) {
	n.mu.Lock()
	defer n.mu.Unlock()
	name := p.Metadata.Name
	path := inBench + "/pods/" + p.Metadata.Name
	gpus, _ := strconv.Atoi(p.Spec.Containers[0].Resources.Limits["nvidia.com/gpu"])
	switch held := n.pods[name]; {
	case p.Metadata.DeletionTimestamp != "" && held != nil:
		held.stop()
	case p.Metadata.DeletionTimestamp != "":
		_ = n.api.call(ctx, http.MethodDelete, path+"?gracePeriodSeconds=0", "", nil) // it may have gone
	case p.Spec.NodeName == "" && n.gpus+gpus <= nodeGPUs:
		binding := `{"metadata": {"name": "` + name + `"}, "target": {"name": "` + nodeName + `"}}`
		if err := n.api.call(ctx, http.MethodPost, path+"/binding", binding, nil); err != nil {
			return // it is tried again in the next round
		}
		p.volumes = map[string]string{}
		for _, v := range p.Spec.Volumes {
			p.volumes[v.Name] = filepath.Join(n.dir, name, v.Name)
			if v.PersistentVolumeClaim.ClaimName == KubeClaim {
				p.volumes[v.Name] = n.claim
			}
			_ = os.MkdirAll(p.volumes[v.Name], 0o755) // or else the pod fails
		}
		ctx, p.stop = context.WithCancel(ctx)
		n.pods[name] = p
		n.gpus += gpus
		all.Go(func() {
			n.run(ctx, p)
			p.stop()
			_ = os.RemoveAll(filepath.Join(n.dir, name)) // or else the test's end does
			n.mu.Lock()
			defer n.mu.Unlock()
			delete(n.pods, name)
			n.gpus -= gpus
		})
	}
}

func (n *node) find(text string) (name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for name, p := range n.pods {
		if c := p.Spec.Containers[0]; p.started && strings.Contains(strings.Join(slices.Concat(c.Command, c.Args), " "), text) {
			return name
		}
	}
	return ""
}

func (n *node) report(p *pod, status fields) {
	ctx := n.t.Context()
	body, _ := json.Marshal(fields{"status": status})
	err := n.api.call(ctx, http.MethodPatch, inBench+"/pods/"+p.Metadata.Name+"/status", string(body), nil)
	if err != nil && ctx.Err() == nil {
		n.t.Errorf("the node cannot report: %v", err)
	}
}

func (n *node) run(ctx context.Context, p *pod) {
	if seconds := p.Spec.ActiveDeadlineSeconds; seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
		defer cancel()
	}
	// The node's clock is an hour slow, which skips the waits that count from a pod's start or end.
	then := time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)
	status := fields{"phase": "Pending", "startTime": then}
	for i, c := range slices.Concat(p.Spec.InitContainers, p.Spec.Containers) {
		list := "initContainerStatuses"
		main := i >= len(p.Spec.InitContainers)
		if main {
			list = "containerStatuses"
		}
		set := func(state string, details fields) {
			status[list] = []fields{{"name": c.Name, "image": c.Image, "state": fields{state: details}}}
		}
		cmd, err := n.command(ctx, p, c, expanded(slices.Concat(c.Command, c.Args)))
		code, said := 128, new(bytes.Buffer)
		switch {
		case strings.Contains(c.Image, "missing"):
			set("waiting", fields{"reason": "ImagePullBackOff", "message": fmt.Sprintf("Back-off pulling image %q", c.Image)})
			n.report(p, status)
			<-ctx.Done()
		case err != nil:
			set("waiting", fields{"reason": "CreateContainerConfigError", "message": err.Error()})
			n.report(p, status)
			<-ctx.Done()
		default:
			cmd.Stdout, cmd.Stderr = said, said
			if err := cmd.Start(); err != nil {
				said.WriteString(err.Error())
				break
			}
			if main {
				status["phase"] = "Running"
				set("running", fields{"startedAt": then})
				n.report(p, status)
				n.mu.Lock()
				p.started = true
				n.mu.Unlock()
			}
			_ = cmd.Wait() // the status says it all
			code = cmd.ProcessState.ExitCode()
			if code < 0 {
				code = 128 + int(syscall.SIGTERM)
			}
		}
		ended := fields{"exitCode": code, "reason": "Completed", "finishedAt": then}
		set("terminated", ended)
		if code != 0 {
			status["phase"] = "Failed"
			ended["reason"] = "Error"
			ended["message"] = string(said.Bytes()[max(0, said.Len()-2048):])
			break
		}
		if main {
			status["phase"] = "Succeeded"
		}
	}
	if deadline, set := ctx.Deadline(); set && time.Now().After(deadline) {
		status["phase"], status["reason"] = "Failed", "DeadlineExceeded"
	}
	n.report(p, status)
}

var reference = regexp.MustCompile(`\$\$|\$\(\w+\)`)

// expanded is the kubelet's reading of $$ and $(NAME), with every NAME taken to be set and empty.
func expanded(texts []string) (result []string) {
	for _, text := range texts {
		result = append(result, reference.ReplaceAllStringFunc(text, func(found string) string { return map[string]string{"$$": "$"}[found] }))
	}
	return result
}

func (n *node) command(ctx context.Context, p *pod, c podContainer, inside []string) (*exec.Cmd, error) {
	here := func(path string) string {
		for _, m := range c.VolumeMounts {
			if rest, under := strings.CutPrefix(path, m.MountPath); under && (rest == "" || rest[0] == '/') {
				return p.volumes[m.Name] + rest
			}
		}
		return path
	}
	var args []string
	for _, arg := range inside {
		args = append(args, here(arg))
	}
	if args[0] == "wattmark" {
		args[0] = n.program
	}
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = 20 * time.Second
	cmd.Dir = n.dir
	cmd.Env = slices.Concat([]string{"HOSTNAME=" + p.Metadata.Name}, n.env)
	for _, v := range c.Env {
		value := here(expanded([]string{v.Value})[0])
		if ref := v.ValueFrom.SecretKeyRef; ref.Name != "" {
			var secret struct{ Data map[string][]byte }
			err := n.api.call(ctx, http.MethodGet, inBench+"/secrets/"+ref.Name, "", &secret)
			if err != nil || secret.Data[ref.Key] == nil {
				return nil, fmt.Errorf("no key %s in secret %q", ref.Key, ref.Name)
			}
			value = string(secret.Data[ref.Key])
		}
		cmd.Env = append(cmd.Env, v.Name+"="+value)
	}
	return cmd, nil
}

// A channel is one of the streams of kubectl exec, whose number begins each message.
type channel struct {
	conn   *websocket.Conn
	number byte
}

func (c channel) Write(p []byte) (int, error) {
	return len(p), websocket.Message.Send(c.conn, append([]byte{c.number}, p...))
}

func (n *node) exec(conn *websocket.Conn) {
	const stdout, stderr, outcome = 1, 2, 3
	defer conn.Close()
	req := conn.Request()
	n.mu.Lock()
	p := n.pods[req.PathValue("pod")]
	n.mu.Unlock()
	if p == nil {
		return
	}
	cmd, err := n.command(n.t.Context(), p, p.Spec.Containers[0], req.URL.Query()["command"])
	if err == nil {
		cmd.Stdout = channel{conn, stdout}
		cmd.Stderr = channel{conn, stderr}
		err = cmd.Run()
	}
	status := fields{"status": "Success"}
	if err != nil {
		status = fields{"status": "Failure", "message": err.Error()}
	}
	_ = json.NewEncoder(channel{conn, outcome}).Encode(status) // kubectl reports its loss
}
