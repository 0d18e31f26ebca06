package pods

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// A Server is a container that may be an inference server.
type Server struct {
	// Name is NAMESPACE/POD, and then the container if the pod has several with a GPU.
	Name                string
	Namespace, Pod, UID string
	// URLs is where its metrics may be, the likeliest first.
	URLs    []string
	Started time.Time // zero while it is not running
}

// pod is what is read of Kubernetes's Pod.
type pod struct {
	Metadata struct {
		Name, Namespace, UID string
		Annotations          map[string]string
	}
	Spec struct {
		Containers  []container
		HostNetwork bool
	}
	Status struct {
		PodIP             string
		ContainerStatuses []struct {
			Name  string
			State struct {
				Running struct{ StartedAt time.Time }
			}
		}
	}
}

type container struct {
	Name  string
	Ports []struct {
		ContainerPort int
		Protocol      string
	}
	Resources struct {
		Limits map[string]string
		Claims []struct{}
	}
}

func (c container) hasGPU() bool {
	for resource, amount := range c.Resources.Limits {
		isGPU := strings.HasPrefix(resource, "nvidia.com/") || strings.HasPrefix(resource, "amd.com/")
		if isGPU && amount != "0" {
			return true
		}
	}
	return len(c.Resources.Claims) > 0
}

// servers gives one for each container with a GPU. A selected pod with none is one server.
func (p pod) servers(selected bool) (servers []Server) {
	if p.Status.PodIP == "" {
		return nil
	}
	withGPU := slices.DeleteFunc(slices.Clone(p.Spec.Containers), func(c container) bool { return !c.hasGPU() })
	switch {
	case len(withGPU) == 1:
		return []Server{p.server(withGPU, true)}
	case len(withGPU) == 0 && selected && len(p.Spec.Containers) > 0:
		return []Server{p.server(p.Spec.Containers, true)}
	}
	for _, c := range withGPU {
		servers = append(servers, p.server([]container{c}, false))
	}
	return servers
}

// server is that of some containers. alone says that the pod has no other.
func (p pod) server(containers []container, alone bool) Server {
	m := p.Metadata
	s := Server{Name: m.Namespace + "/" + m.Name, Namespace: m.Namespace, Pod: m.Name, UID: m.UID}
	if !alone {
		s.Name += "/" + containers[0].Name
	}
	for _, status := range p.Status.ContainerStatuses {
		if status.Name == containers[0].Name {
			s.Started = status.State.Running.StartedAt
		}
	}
	add := func(port int, path string) {
		address := url.URL{Scheme: "http", Host: net.JoinHostPort(p.Status.PodIP, strconv.Itoa(port)), Path: path}
		if !slices.Contains(s.URLs, address.String()) {
			s.URLs = append(s.URLs, address.String())
		}
	}

	annotated, err := strconv.Atoi(m.Annotations["prometheus.io/port"])
	if err == nil && alone {
		add(annotated, cmp.Or(m.Annotations["prometheus.io/path"], "/metrics"))
	}
	for _, c := range containers {
		for _, port := range c.Ports {
			if cmp.Or(port.Protocol, "TCP") == "TCP" {
				add(port.ContainerPort, "/metrics")
			}
		}
	}
	// A port that is only guessed may be another server's, where they share an address.
	if len(s.URLs) == 0 && alone && !p.Spec.HostNetwork {
		for _, usual := range []int{8000, 30000, 8080, 8002} { // vLLM, SGLang, llama.cpp, Triton
			add(usual, "/metrics")
		}
	}
	return s
}
