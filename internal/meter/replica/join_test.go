package replica

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// nodeOf has a card for each state, whose ID is its index.
func nodeOf(states ...sensor.State) Node {
	n := Node{States: map[string]sensor.State{}}
	for i, state := range states {
		id := fmt.Sprint(i)
		n.Devices = append(n.Devices, sensor.Device{ID: id, Index: id, Kind: sensor.GPU})
		n.States[id] = state
	}
	return n
}

// labelled is a card with pods, each written NAMESPACE/NAME.
func labelled(pods ...string) (state sensor.State) {
	for _, pod := range pods {
		namespace, name, _ := strings.Cut(pod, "/")
		state.Pods = append(state.Pods, sensor.Pod{Namespace: namespace, Name: name})
	}
	return state
}

func computing(pids ...int) (state sensor.State) {
	for _, pid := range pids {
		state.Processes = append(state.Processes, sensor.Process{PID: pid})
	}
	return state
}

func serversOf(t *testing.T, specs string) (servers []Server) {
	for text := range strings.FieldsSeq(specs) {
		spec, err := Parse(text)
		testbench.Must(t, err)
		servers = append(servers, Server{Spec: spec, Local: true})
	}
	return servers
}

// joined gives each placement as its cards, then any @NAMESPACE, and ? for a doubt.
func joined(servers []Server, node Node) string {
	var texts []string
	for _, p := range Join(servers, node) {
		text := strings.Join(p.Devices, "+")
		if p.Namespace != "" {
			text += "@" + p.Namespace
		}
		if p.Doubt != "" {
			text += "?"
		}
		texts = append(texts, text)
	}
	return strings.Join(texts, " ")
}

func TestJoin(t *testing.T) {
	var bare sensor.State
	chosen := nodeOf(bare, bare)
	chosen.Chosen = true
	for name, c := range map[string]struct {
		specs string
		node  Node
		want  string
	}{
		"by name":                    {"a:1,gpus=0+2 a:2,gpus=1", nodeOf(bare, bare, labelled("x/p")), "0+2@x 1"},
		"a card that is not there":   {"a:1,gpus=5", nodeOf(bare), "?"},
		"by pod":                     {"a:1,pod=p a:2,pod=y/q", nodeOf(labelled("x/p"), labelled("y/q"), labelled("x/p"), labelled("x/q")), "0+2@x 1@y"},
		"a pod in two namespaces":    {"a:1,pod=p", nodeOf(labelled("x/p"), labelled("y/p")), "?"},
		"a pod of another node":      {"a:1,pod=p", nodeOf(labelled("x/q")), "?"},
		"two replicas on a card":     {"a:1,pod=p a:2,pod=q", nodeOf(labelled("x/p", "x/q")), "0@x 0@x"},
		"a stranger's pod on a card": {"a:1,pod=p", nodeOf(labelled("x/p", "x/training")), "0@x?"},
		"the only card":              {"a:1 a:2", nodeOf(bare), "0 0"},
		"one replica, two cards":     {"a:1", nodeOf(bare, bare), "?"},
		"which the user chose":       {"a:1", chosen, "0+1"},
		"for two replicas":           {"a:1 a:2", chosen, "? ?"},
		"no card at all":             {"a:1", Node{Devices: []sensor.Device{{ID: "cpu", Kind: sensor.CPU}}}, "cpu"},
	} {
		got := joined(serversOf(t, c.specs), c.node)
		if got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestThePodIsAskedForWhereCardsHaveLabels(t *testing.T) {
	for want, node := range map[string]Node{
		"URL,pod=NAME":                 nodeOf(labelled("x/p"), labelled("x/q")),
		"have the exporter label them": nodeOf(labelled(), labelled()),
	} {
		doubt := Join(serversOf(t, "a:1"), node)[0].Doubt
		if !strings.Contains(doubt, want) {
			t.Errorf("got %q, want %q in it", doubt, want)
		}
	}
}

func TestAWorkerBelongsToTheProcessBehindThePort(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it needs procfs")
	}
	listener, err := (&net.ListenConfig{}).Listen(t.Context(), "tcp", "127.0.0.1:0")
	testbench.Must(t, err)
	defer listener.Close()
	worker := exec.CommandContext(t.Context(), "sleep", "60")
	testbench.Must(t, worker.Start())
	t.Cleanup(func() { _ = worker.Wait() }) // it reports the kill
	own, stranger := worker.Process.Pid, os.Getppid()

	servers := serversOf(t, listener.Addr().String()+" 127.0.0.1:1")
	for want, node := range map[string]Node{
		"1 ?":  nodeOf(computing(stranger), computing(own)),
		"0? ?": nodeOf(computing(own, stranger), computing()),
	} {
		got := joined(servers, node)
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAProcessBelongsToThePodOfItsControlGroup(t *testing.T) {
	node := nodeOf(computing(), computing(7))
	node.Proc = t.TempDir()
	testbench.Must(t, os.Mkdir(filepath.Join(node.Proc, "7"), 0o700))
	group := "0::/kubepods.slice/kubepods-burstable-pod12ab_34cd.slice/cri-containerd-9f.scope\n"
	testbench.Must(t, os.WriteFile(filepath.Join(node.Proc, "7", "cgroup"), []byte(group), 0o600))
	got := joined([]Server{{Spec: Spec{Pod: "p"}, PodUID: "12ab-34cd"}}, node)
	if got != "1" {
		t.Errorf("got %q", got)
	}
}
