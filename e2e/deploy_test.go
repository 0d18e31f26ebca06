//go:build linux

package e2e

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/job/watch/pods"
	"github.com/wattmark/wattmark/internal/sim"
	"github.com/wattmark/wattmark/internal/test/testbench"
)

// checkUnit has systemd verify the unit of a package that is installed under root, and runs its
// command line as far as the check of the flags.
func checkUnit(t *testing.T, root string) {
	unit := files(t, root+"/usr/lib/systemd/system")["wattmark-watch.service"]
	here := filepath.Join(t.TempDir(), "wattmark-watch.service")
	testbench.Must(t, os.WriteFile(here, []byte(strings.ReplaceAll(unit, "=/usr/bin/", "="+root+"/usr/bin/")), 0o600))
	verified := runIn(t, root, ownPath(), testbench.Program(t, "systemd-analyze"), "verify", "--man=no", "--recursive-errors=no", here).wait(0)
	wantEqual(t, verified.stderr.String(), "")

	command := regexp.MustCompile(`(?m)^ExecStart=(.*)`).FindStringSubmatch(unit)[1]
	script := fmt.Sprintf(". %s/etc/default/wattmark && %s%s --help", root, root, command)
	wantText(t, runIn(t, root, nil, "/bin/sh", "-c", script).wait(0).stdout.String(), "--replica")
}

// A cluster is real Kubernetes, with real Helm.
type cluster struct {
	t   *testing.T
	env []string
}

func (c cluster) run(program string, args ...string) *run {
	return runIn(c.t, c.t.TempDir(), c.env, testbench.Program(c.t, program), args...)
}

func (c cluster) kubectl(args ...string) string {
	c.t.Helper()
	return strings.TrimSpace(c.run("kubectl", args...).wait(0).stdout.String())
}

func (c cluster) get(what string) gjson.Result {
	c.t.Helper()
	return gjson.Parse(c.kubectl(strings.Fields("get -o json " + what)...))
}

func (c cluster) create(manifest string) {
	c.t.Helper()
	path := filepath.Join(c.t.TempDir(), "manifest.yaml")
	testbench.Must(c.t, os.WriteFile(path, []byte(manifest), 0o600))
	c.kubectl("create", "-f", path)
}

func (c cluster) install(flags string) *run {
	chart := filepath.Join(testbench.Root(), "deploy", "helm", "wattmark")
	return c.run("helm", append([]string{"upgrade", "--install", "meter", chart}, strings.Fields(flags)...)...)
}

func (c cluster) secret(reference gjson.Result) string {
	c.t.Helper()
	value, err := base64.StdEncoding.DecodeString(c.get("secret " + reference.Get("name").Str).Get("data." + reference.Get("key").Str).Str)
	testbench.Must(c.t, err)
	return string(value)
}

// startPod does a kubelet's part for the DaemonSet: it runs the container's command with its
// variables, its service account and no capabilities, on mounts that only it sees.
func (c cluster) startPod(pod gjson.Result) *run {
	t := c.t
	server := gjson.Parse(c.kubectl("config", "view", "-o", "json")).Get("clusters.0.cluster")
	api, err := url.Parse(server.Get("server").Str)
	testbench.Must(t, err)
	env := append(ownPath(), "KUBERNETES_SERVICE_HOST="+api.Hostname(), "KUBERNETES_SERVICE_PORT="+api.Port())
	references := []string{"--listen=0.0.0.0:", "--listen=127.0.0.1:"} // the pod's network is this host's
	for _, variable := range pod.Get("containers.0.env").Array() {
		name := variable.Get("name").Str
		value := variable.Get("value").Str + map[string]string{"spec.nodeName": "node1", "status.hostIP": "127.0.0.1"}[variable.Get("valueFrom.fieldRef.fieldPath").Str]
		if secret := variable.Get("valueFrom.secretKeyRef"); secret.Exists() {
			value = c.secret(secret)
		}
		env = append(env, name+"="+value)
		references = append(references, "$("+name+")", value)
	}
	dir := t.TempDir()
	testbench.Must(t, os.WriteFile(dir+"/token", []byte(c.kubectl("create", "token", pod.Get("serviceAccountName").Str)), 0o600))
	// The program is opened first, as it lies under the /tmp that the last mount hides.
	script := fmt.Sprintf(`exec 3<%q && mount -t tmpfs none /var/run && mkdir -p %q && cp token %[2]q && cp %q %[2]q/ca.crt &&
		mount -t tmpfs none /var/lib && mount -t tmpfs none /tmp && cd / && exec setpriv --bounding-set=-all /proc/self/fd/3 "$@"`,
		program, pods.AccountDir, server.Get("certificate-authority").Str)
	args := []string{"--mount", "sh", "-c", script, "sh"}
	for _, arg := range pod.Get("containers.0.args").Array() {
		args = append(args, strings.NewReplacer(references...).Replace(arg.Str))
	}
	r := runIn(t, dir, env, testbench.Program(t, "unshare"), args...)
	t.Cleanup(func() { t.Logf("the pod's log:\n%s", &r.stderr) })
	return r
}

// operator stands for the Prometheus Operator's definition, and checks no field.
const operator = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: servicemonitors.monitoring.coreos.com},
  spec: {group: monitoring.coreos.com, scope: Namespaced, names: {plural: servicemonitors, kind: ServiceMonitor},
    versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

const serverPod = `{apiVersion: v1, kind: List, items: [
  {apiVersion: v1, kind: ServiceAccount, metadata: {name: default, namespace: default}},
  {apiVersion: v1, kind: Pod, metadata: {name: llm, namespace: default},
    spec: {nodeName: node1, containers: [{name: llm, image: llm, ports: [{containerPort: %s}], resources: {limits: {nvidia.com/gpu: 1}}}]}}]}`

func TestRealHelmInstallsTheChart(t *testing.T) {
	if exec.CommandContext(t.Context(), testbench.SlowProgram(t, "unshare"), "--mount", "true").Run() != nil {
		testbench.Missing(t, "the right to make namespaces")
	}
	c := cluster{t, testbench.Kubernetes(t, program).Env}
	c.kubectl("create", "namespace", "gpu-operator")
	wantText(t, c.install("").wait(1).stderr.String(), "set image")

	c.install("--set image=wattmark:1").wait(0)
	exporter := c.get("service -n gpu-operator meter-wattmark-exporter").Get("spec")
	wantEqual(t, exporter.Get("[internalTrafficPolicy,selector.app,ports.0.port]").Raw, `["Local","nvidia-dcgm-exporter",9400]`)
	wantText(t, c.get("daemonset meter-wattmark").Raw, "--listen=0.0.0.0:9410", "--server-metrics-urls=http://meter-wattmark-exporter.gpu-operator.svc:9400/metrics")
	firstToken := c.get("secret meter-wattmark").Get("data.token").Str
	c.run("kubectl", "auth", "can-i", "get", "secrets", "--as=system:serviceaccount:bench:meter-wattmark").wait(1)

	options := sim.DefaultOptions()
	options.Namespace, options.Pod = "default", "llm"
	s := serveWith(t, options)
	_, serverPort, _ := strings.Cut(strings.TrimPrefix(s.url, "http://"), ":")
	c.create(operator)
	c.create(fmt.Sprintf(serverPod, serverPort))
	c.kubectl("patch", "-n", "default", "pod", "llm", "--subresource=status", "-p", `{"status": {"phase": "Running", "podIP": "127.0.0.1"}}`)
	c.kubectl("wait", "--for=condition=Established", "crd/servicemonitors.monitoring.coreos.com")
	port := testbench.FreePort(t)
	c.install(fmt.Sprintf("--set image=wattmark:1,port=%d,exporter.url=http://$(NODE_IP):%s/metrics,args={--baseline=0}", port, serverPort)).wait(0)
	wantEqual(t, c.get("secret meter-wattmark").Get("data.token").Str, firstToken)

	pod := c.get("daemonset meter-wattmark").Get("spec.template.spec")
	watch := proxied{c.startPod(pod), fmt.Sprint("http://127.0.0.1:", pod.Get("containers.0.ports.0.containerPort").Int())}
	for _, probe := range []string{"startupProbe", "livenessProbe", "readinessProbe"} {
		eventually(t, probe, func() bool {
			return watch.send("GET", pod.Get("containers.0."+probe+".httpGet.path").Str, "").status == http.StatusOK
		})
	}
	endpoint := c.get("servicemonitor meter-wattmark").Get("spec.endpoints.0")
	wantEqual(t, endpoint.Get("port").Str, c.get("service meter-wattmark").Get("spec.ports.0.name").Str)
	wantEqual(t, watch.send("GET", endpoint.Get("path").Str, "").status, http.StatusUnauthorized)
	bearer := "Bearer " + c.secret(endpoint.Get("authorization.credentials"))
	charged := regexp.MustCompile(`wattmark_usage_joules_total\{.*kind="work",model="sim",replica="[^"]*llm[^"]*",replica_namespace="default".*\} [1-9]`)
	eventually(t, "the pod's joules", func() bool {
		proxied{watch.run, s.url}.chat("", 10, 20)
		return charged.MatchString(watch.send("GET", endpoint.Get("path").Str, "", "Authorization", bearer).body)
	})
	testbench.Must(t, watch.cmd.Process.Signal(syscall.SIGTERM))
	watch.wait(0)

	c.run("helm", "uninstall", "meter").wait(0)
	wantEqual(t, c.kubectl("get", "clusterrole", "bench-meter-wattmark", "--ignore-not-found"), "")
}
