// Package replica says which cards serve which server: from what the user names, and from what the
// sensors show.
package replica

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/httpurl"
	"github.com/wattmark/wattmark/internal/sensor"
)

// Form is how a Spec is written.
const Form = "URL[,gpus=0+1][,pod=[NAMESPACE/]NAME][,model=NAME]"

// A Spec is one server, as the user names it. Only URL is always set.
type Spec struct {
	URL       string
	GPUs      []string // by index, UUID or PCI address
	Namespace string
	Pod       string
	Model     string
}

// Parse reads a Spec in its Form. Its errors never quote the address, which may hold a credential.
func Parse(text string) (Spec, error) {
	fields := strings.Split(text, ",")
	address, err := httpurl.Complete("the start of a replica", fields[0], "")
	if err != nil {
		return Spec{}, err
	}
	spec := Spec{URL: address}
	var seen []string
	for _, field := range fields[1:] {
		key, value, _ := strings.Cut(strings.TrimSpace(field), "=")
		if slices.Contains(seen, key) {
			return Spec{}, fmt.Errorf("the replica %s has %s= twice; write it as %s", spec.Name(), key, Form)
		}
		seen = append(seen, key)
		err := spec.set(key, value)
		if err != nil {
			return Spec{}, fmt.Errorf("the replica %s %w; write it as %s", spec.Name(), err, Form)
		}
	}
	return spec, nil
}

func (s *Spec) set(key, value string) error {
	parts := []string{value}
	switch key {
	case "gpus":
		parts = strings.Split(value, "+")
		s.GPUs = parts
	case "pod":
		parts = strings.SplitN(value, "/", 2)
		s.Pod = parts[len(parts)-1]
		if len(parts) == 2 {
			s.Namespace = parts[0]
		}
	case "model":
		s.Model = value
	default:
		return errors.New("has a part that is not gpus=, pod= or model=")
	}
	if slices.Contains(parts, "") {
		return fmt.Errorf("lacks a name in %s=", key)
	}
	return nil
}

// Name is the replica's in results: its pod's, or else its host and port.
func (s Spec) Name() string {
	if s.Pod != "" {
		return s.Pod
	}
	address, _ := url.Parse(s.URL) // Parse has checked it
	return address.Host
}

// Cards gives the IDs of the devices that GPUs names.
func (s Spec) Cards(devices []sensor.Device) (ids []string, err error) {
	for _, name := range s.GPUs {
		var named []string
		for _, d := range devices {
			_, answers := d.Answers(name)
			if answers && d.Kind == sensor.GPU {
				named = append(named, d.ID)
			}
		}
		if len(named) == 0 {
			return nil, fmt.Errorf("the replica %s has GPU %s, which is not among those that are counted; wattmark doctor lists them", s.Name(), name)
		}
		if len(named) > 1 {
			return nil, fmt.Errorf("the replica %s has GPU %s, and %d cards answer to that; give its UUID", s.Name(), name, len(named))
		}
		ids = append(ids, named[0])
	}
	slices.Sort(ids)
	return slices.Compact(ids), nil
}
