package testbench

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// KubeClaim is the name of the volume claim that Kubernetes provides.
const KubeClaim = "results"

// Kube is a real etcd, API server and Job controller on loopback, with a pretended node.
type Kube struct {
	// Env has the KUBECONFIG and PATH by which kubectl reaches it. Its current context is
	// admin, in the namespace bench; the context guest may only create and read Jobs and pods.
	Env []string
	// Claim is the folder that stands for the volume of KubeClaim.
	Claim string

	node *node
}

// Kubernetes starts one. The node runs each container as a process: program wherever the
// command is wattmark, with podEnv as its image's environment, and with each mount's path in
// its arguments and variables changed to a folder here. It has two pretended nvidia.com/gpu,
// and takes any image but those whose name has "missing" in it.
func Kubernetes(t testing.TB, program string, podEnv ...string) *Kube {
	t.Helper()
	etcd := SlowProgram(t, "etcd")
	apiServer := Program(t, "kube-apiserver")
	controllers := Program(t, "kube-controller-manager")
	Program(t, "kubectl")
	dir := shortDir(t)
	admin := rand.Text()
	guest := rand.Text()
	write := func(name, content string) string {
		Must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	store := "http://" + freeAddress(t)
	peer := "http://" + freeAddress(t)
	background(t, etcd, "--data-dir="+filepath.Join(dir, "etcd"), "--listen-client-urls="+store, "--advertise-client-urls="+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer, "--heartbeat-interval=20", "--election-timeout=200")

	address := freeAddress(t)
	key := write("key.pem", signingKey(t))
	_, port, _ := net.SplitHostPort(address)
	background(t, apiServer, "--etcd-servers="+store, "--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port="+port,
		"--endpoint-reconciler-type=none", "--cert-dir="+dir, "--service-cluster-ip-range=192.0.2.0/24", "--authorization-mode=RBAC",
		"--token-auth-file="+write("tokens", admin+",admin,1,system:masters\n"+guest+",guest,2\n"),
		"--service-account-issuer=https://"+address, "--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		"--kubelet-preferred-address-types=InternalIP", "--enable-priority-and-fairness=false",
		// kubectl's WebSocket then reaches the node as it is, and not as SPDY.
		"--feature-gates=TranslateStreamCloseWebsocketRequests=false")
	api := &kubeAPI{url: "https://" + address, token: admin}
	certificate := filepath.Join(dir, "apiserver.crt")
	await(t, "kube-apiserver", func(ctx context.Context) bool {
		trusted := x509.NewCertPool()
		text, _ := os.ReadFile(certificate) // it may not be written yet
		if !trusted.AppendCertsFromPEM(text) {
			return false
		}
		if api.client != nil {
			api.client.CloseIdleConnections()
		}
		api.client = &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}}
		return api.call(ctx, http.MethodGet, "/readyz", "", nil) == nil
	})
	for _, made := range [][2]string{
		{"/api/v1/namespaces", `{"metadata": {"name": "bench"}}`},
		{inBench + "/serviceaccounts", `{"metadata": {"name": "default"}}`},
		{inBench + "/persistentvolumeclaims", `{"metadata": {"name": "` + KubeClaim + `"}, "spec": {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}}`},
		{rbacInBench + "/roles", `{"metadata": {"name": "guest"}, "rules": [{"apiGroups": ["", "batch"], "resources": ["jobs", "pods"], "verbs": ["create", "get", "list"]}]}`},
		{rbacInBench + "/rolebindings", `{"metadata": {"name": "guest"}, "subjects": [{"kind": "User", "name": "guest"}], "roleRef": {"kind": "Role", "name": "guest"}}`},
	} {
		Must(t, api.call(t.Context(), http.MethodPost, made[0], made[1], nil))
	}
	config := write("kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "admin",
		"clusters": [{"name": "bench", "cluster": {"server": %q, "certificate-authority": %q}}],
		"users": [{"name": "admin", "user": {"token": %q}}, {"name": "guest", "user": {"token": %q}}],
		"contexts": [{"name": "admin", "context": {"cluster": "bench", "user": "admin", "namespace": "bench"}},
			{"name": "guest", "context": {"cluster": "bench", "user": "guest", "namespace": "bench"}}]}`, api.url, certificate, admin, guest))
	background(t, controllers, "--kubeconfig="+config, "--controllers=job,garbagecollector", "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=200", "--kube-api-burst=400")

	k := &Kube{Env: []string{"KUBECONFIG=" + config, "KUBECACHEDIR=" + filepath.Join(dir, "cache"), "PATH=" + os.Getenv("PATH")}, Claim: t.TempDir()}
	k.node = startNode(t, api, k.Claim, program, podEnv)
	return k
}

// Preempt evicts, once, the next pod to be found running whose command has that text, such
// as a run's folder. It returns when the pod has been told to stop.
func (k *Kube) Preempt(t testing.TB, text string) {
	t.Helper()
	await(t, "a pod of "+text, func(ctx context.Context) bool {
		name := k.node.find(text)
		return name != "" && k.node.api.call(ctx, http.MethodPost, inBench+"/pods/"+name+"/eviction",
			`{"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "`+name+`"}}`, nil) == nil
	})
}

func signingKey(t testing.TB) string {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	Must(t, err)
	encoded, err := x509.MarshalECPrivateKey(key)
	Must(t, err)
	return string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: encoded}))
}

// background runs a program until the test's other clean-ups have run.
func background(t testing.TB, program string, args ...string) {
	t.Helper()
	var log bytes.Buffer
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Stdout, cmd.Stderr = &log, &log
	if err := cmd.Start(); err != nil {
		stop()
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		_ = cmd.Wait() // it reports the kill
		if t.Failed() {
			t.Logf("the end of %s's log:\n%s", filepath.Base(program), log.Bytes()[max(0, log.Len()-1500):])
		}
	})
}

const inBench, rbacInBench = "/api/v1/namespaces/bench", "/apis/rbac.authorization.k8s.io/v1/namespaces/bench"

type kubeAPI struct {
	url, token string
	client     *http.Client
}

func (a *kubeAPI) call(ctx context.Context, method, path, body string, answer any) error {
	req, err := http.NewRequestWithContext(ctx, method, a.url+path, bytes.NewBufferString(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+a.token)
	req.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		return fmt.Errorf("%s %s: %s", method, path, text)
	case err != nil || answer == nil:
		return err
	}
	return json.Unmarshal(text, answer)
}
