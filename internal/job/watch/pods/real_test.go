package pods

import (
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/wattmark/wattmark/internal/test/testbench"
)

func TestRealKubernetesListsANodesServers(t *testing.T) {
	kube := testbench.Kubernetes(t, "")
	kubectl := func(input string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "kubectl", append(args, "--namespace=team")...)
		cmd.Env = kube.Env
		cmd.Stdin = strings.NewReader(input)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("kubectl %v: %v\n%s", args, err, out)
		}
		return string(out)
	}
	kubectl("", "create", "namespace", "team")
	kubectl("", "create", "serviceaccount", "default")
	const running = `{"status": {"phase": "Running", "podIP": "127.0.0.1", "podIPs": [{"ip": "127.0.0.1"}],
		"containerStatuses": [{"name": "c", "state": {"running": {"startedAt": "2026-01-02T03:04:05Z"}}}]}}`
	for _, p := range []struct{ name, node, resources, status string }{
		{"chat", "here", gpu, running},
		{"far", "there", gpu, running},
		{"pending", "here", gpu, "{}"},
		{"web", "here", `"resources": {}`, running},
	} {
		kubectl(fmt.Sprintf(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q, "labels": {"app": %[1]q}},
			"spec": {"nodeName": %q, "containers": [{"name": "c", "image": "i", "ports": [{"containerPort": 8000}], %s}]}}`, p.name, p.node, p.resources), "create", "--filename=-")
		kubectl("", "patch", "pod", p.name, "--subresource=status", "--type=merge", "--patch="+p.status)
	}

	account := t.TempDir()
	configured := func(field string) string {
		return kubectl("", "config", "view", "--output=jsonpath={.clusters[0].cluster."+field+"}")
	}
	certificate, err := os.ReadFile(configured("certificate-authority"))
	testbench.Must(t, err)
	testbench.Must(t, os.WriteFile(filepath.Join(account, "ca.crt"), certificate, 0o600))
	testbench.Must(t, os.WriteFile(filepath.Join(account, "token"), []byte(kubectl("", "create", "token", "default")), 0o600))
	server, err := url.Parse(configured("server"))
	testbench.Must(t, err)
	variables := map[string]string{"KUBERNETES_SERVICE_HOST": server.Hostname(), "KUBERNETES_SERVICE_PORT": server.Port()}
	list := func(selector string) ([]Server, error) {
		node, err := Open("here", selector, account, func(name string) string { return variables[name] })
		testbench.Must(t, err)
		defer node.Close()
		return node.Servers(t.Context())
	}

	_, err = list("")
	if !strings.Contains(fmt.Sprint(err), "ClusterRole") {
		t.Errorf("with no role, got %v", err)
	}
	kubectl("", "create", "clusterrole", "watch", "--verb=list", "--resource=pods")
	kubectl("", "create", "clusterrolebinding", "watch", "--clusterrole=watch", "--serviceaccount=team:default")
	for selector, pod := range map[string]string{"": "chat", "app in (web, far)": "web"} {
		want := []Server{{
			Name: "team/" + pod, Namespace: "team", Pod: pod, UID: kubectl("", "get", "pod", pod, "--output=jsonpath={.metadata.uid}"),
			URLs: []string{"http://127.0.0.1:8000/metrics"}, Started: time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC),
		}}
		got, err := list(selector)
		testbench.Must(t, err)
		if !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v, want %+v", selector, got, want)
		}
	}
}
