package spec

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"

	"github.com/wattmark/wattmark/internal/meter"
	"github.com/wattmark/wattmark/internal/meter/replica"
	"github.com/wattmark/wattmark/internal/secret"
)

// Watch is the settings of a watch.
type Watch struct {
	Service
	Replicas []replica.Spec
	// Node is the Kubernetes node whose pods are the replicas, and Selector chooses among them.
	Node, Selector string
	// KeyVariable names the one that holds the replicas' API key.
	KeyVariable string
}

var nodeName = regexp.MustCompile(`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`)

// Resolve reads the replicas, gives each the address of its page, and returns the first reason
// that the watch cannot run.
func (w *Watch) Resolve(replicas []string) error {
	switch {
	case len(replicas) == 0 && w.Node == "":
		return errors.New("no server is named; give each with --replica, such as localhost:8000,gpus=0, or in a DaemonSet give --kubernetes-node")
	case len(replicas) > 0 && w.Node != "":
		return errors.New("--kubernetes-node finds the replicas by itself; give it or --replica")
	case w.Node == "" && w.Selector != "":
		return errors.New("--kubernetes-selector chooses among a node's pods; give --kubernetes-node too")
	case w.Node != "" && !nodeName.MatchString(w.Node):
		return errors.New("--kubernetes-node is not a node's name; give the pod's spec.nodeName")
	case w.Node != "" && w.KeyVariable != "":
		return errors.New("--api-key-env would send the key to any pod on the node; give it only with --replica")
	}
	for _, text := range replicas {
		err := w.addReplica(text)
		if err != nil {
			return err
		}
	}
	return w.Check()
}

func (w *Watch) addReplica(text string) error {
	added, err := replica.Parse(text)
	if err != nil {
		return fmt.Errorf("--replica: %w", err)
	}
	address, _ := url.Parse(added.URL) // Parse has checked it
	if slices.Contains([]string{"", "/", "/v1", "/v1/"}, address.Path) {
		address.Path = "/metrics"
	}
	added.URL = address.String()
	for _, earlier := range w.Replicas {
		if earlier.URL == added.URL {
			return fmt.Errorf("--replica has the address of %s twice, and its tokens would count twice; give each server once", added.Name())
		}
		if earlier.Name() == added.Name() {
			return fmt.Errorf("two replicas are both called %s; tell them apart with pod=NAME", added.Name())
		}
	}
	w.Replicas = append(w.Replicas, added)
	return nil
}

// Stored is the watch's config.json.
func (w Watch) Stored(m meter.Measurement) any {
	replicas := []map[string]any{}
	for _, r := range w.Replicas {
		replicas = append(replicas, map[string]any{"url": secret.URL(r.URL), "gpus": r.GPUs, "namespace": r.Namespace, "pod": r.Pod, "model": r.Model})
	}
	return map[string]any{
		"format": format, "command": "watch", "replicas": replicas, "kubernetes_node": w.Node, "kubernetes_selector": w.Selector,
		"listen": w.Listen, "results_dir": w.ResultsDir, "max_labels": w.MaxLabels,
		"roll_seconds": w.Roll.Seconds(), "keep_seconds": w.Keep.Seconds(), "measurement": m.Redacted(),
	}
}
