// Package pods finds the inference servers of one Kubernetes node, from a pod of the same cluster.
package pods

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// AccountDir is where Kubernetes gives a pod its token and the cluster's certificate.
const AccountDir = "/var/run/secrets/kubernetes.io/serviceaccount"

const (
	listTimeout  = 10 * time.Second
	mostListSize = 64 << 20
)

// A Node lists its own pods.
type Node struct {
	address   string
	tokenFile string
	selected  bool // by the user's selector, and not by having a GPU
	client    *http.Client
}

// Open prepares to list the node's pods that match a selector of labels, or with none those that
// have a GPU. It sends nothing. The caller must call Close.
func Open(node, selector, accountDir string, getenv func(string) string) (*Node, error) {
	host := getenv("KUBERNETES_SERVICE_HOST")
	port := getenv("KUBERNETES_SERVICE_PORT")
	if host == "" || port == "" {
		return nil, errors.New("this is not a pod of Kubernetes, so no node's pods can be listed; run it as a DaemonSet, or name each server with --replica")
	}
	certificate, err := os.ReadFile(filepath.Join(accountDir, "ca.crt"))
	if err != nil {
		return nil, fmt.Errorf("the pod has no service account (%w); set automountServiceAccountToken", err)
	}
	trusted := x509.NewCertPool()
	if !trusted.AppendCertsFromPEM(certificate) {
		return nil, fmt.Errorf("ca.crt in %s holds no certificate; mount the service account's own", accountDir)
	}
	query := url.Values{
		"fieldSelector":   {"spec.nodeName=" + node + ",status.phase=Running"},
		"labelSelector":   {selector},
		"resourceVersion": {"0"}, // from the server's cache, as every node asks
	}
	return &Node{
		address:   "https://" + net.JoinHostPort(host, port) + "/api/v1/pods?" + query.Encode(),
		tokenFile: filepath.Join(accountDir, "token"),
		selected:  selector != "",
		client:    &http.Client{Timeout: listTimeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}},
	}, nil
}

// Close drops its connection.
func (n *Node) Close() { n.client.CloseIdleConnections() }

// Servers lists what may be inference servers now.
func (n *Node) Servers(ctx context.Context) ([]Server, error) {
	list, err := n.list(ctx)
	if err != nil {
		return nil, fmt.Errorf("the node's pods cannot be listed: %w", err)
	}
	var servers []Server
	for _, p := range list {
		servers = append(servers, p.servers(n.selected)...)
	}
	return servers, nil
}

func (n *Node) list(ctx context.Context) ([]pod, error) {
	token, err := os.ReadFile(n.tokenFile) // each time, as Kubernetes renews it
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, n.address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(string(token)))
	response, err := n.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	var answer struct {
		Items   []pod
		Message string // of a refusal
	}
	err = json.NewDecoder(io.LimitReader(response.Body, mostListSize)).Decode(&answer)
	switch response.StatusCode {
	case http.StatusOK:
		return answer.Items, err
	case http.StatusForbidden:
		return nil, fmt.Errorf("%s; bind the service account to a ClusterRole that may list pods", answer.Message)
	}
	return nil, fmt.Errorf("status %d: %s", response.StatusCode, answer.Message)
}
