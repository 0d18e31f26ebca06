package replica

import (
	"fmt"
	"maps"
	"slices"

	"github.com/wattmark/wattmark/internal/sensor"
)

// A Server is a replica whose cards are to be found.
type Server struct {
	Spec
	PodUID string // if Kubernetes gave it
	Local  bool   // its address is this machine's
}

// A Node is what the sensors show.
type Node struct {
	Devices []sensor.Device
	States  map[string]sensor.State // the latest, by the device's ID
	// Chosen says that the user picked the devices, so that they are a lone server's.
	Chosen bool
	// Proc is where Linux's procfs is, if not at /proc.
	Proc string
}

// A Placement is the cards of one server. Doubt says why they are not known to be its alone, and
// how to mend that. Several servers may have the same card without one.
type Placement struct {
	Devices   []string
	Namespace string
	Doubt     string
}

// Join finds each server's cards: those that it names, or else those that the exporter labels with
// its pod, or else those that its processes are on. Only where there is no choice does it go
// without such a sign.
func Join(servers []Server, node Node) []Placement {
	owners := node.processOwners(servers)
	placements := make([]Placement, len(servers))
	for i, s := range servers {
		p := &placements[i]
		p.Namespace = s.Namespace
		switch {
		case len(s.GPUs) > 0:
			*p = node.named(s)
		case len(node.podsOf(s)) > 0:
			*p = node.labelled(s)
		case slices.Contains(slices.Collect(maps.Values(owners)), i):
			p.Devices, p.Doubt = node.computedOn(s, i, owners)
		default:
			p.Devices, p.Doubt = node.forWantOfChoice(s, len(servers))
		}
	}
	for i := range placements {
		node.readPodLabels(servers[i], &placements[i], placements)
	}
	return placements
}

func (n Node) named(s Server) Placement {
	cards, err := s.Cards(n.Devices)
	if err != nil {
		return Placement{Namespace: s.Namespace, Doubt: err.Error()}
	}
	return Placement{Namespace: s.Namespace, Devices: cards}
}

func (s Spec) isIn(pod sensor.Pod) bool {
	return pod.Name == s.Pod && (s.Namespace == "" || pod.Namespace == s.Namespace)
}

// podsOf gives the cards of each pod that may be the server's.
func (n Node) podsOf(s Server) map[sensor.Pod][]string {
	cards := map[sensor.Pod][]string{}
	for _, d := range n.Devices {
		for _, pod := range n.States[d.ID].Pods {
			if s.isIn(pod) {
				cards[pod] = append(cards[pod], d.ID)
			}
		}
	}
	return cards
}

func (n Node) labelled(s Server) Placement {
	pods := n.podsOf(s)
	if len(pods) > 1 {
		return Placement{Doubt: fmt.Sprintf("several namespaces have a pod %s; write it as pod=NAMESPACE/%[1]s", s.Pod)}
	}
	pod := slices.Collect(maps.Keys(pods))[0]
	return Placement{Devices: pods[pod], Namespace: pod.Namespace}
}

// computedOn gives the cards that the processes of the server at that position are on.
func (n Node) computedOn(s Server, position int, owners map[int]int) (cards []string, doubt string) {
	isOwn := func(p sensor.Process) bool {
		owner, known := owners[p.PID]
		return known && owner == position
	}
	isStranger := func(p sensor.Process) bool {
		_, known := owners[p.PID]
		return !known && p.Name != mpsServer
	}
	for _, d := range n.Devices {
		processes := n.States[d.ID].Processes
		if !slices.ContainsFunc(processes, isOwn) {
			continue
		}
		cards = append(cards, d.ID)
		stranger := slices.IndexFunc(processes, isStranger)
		if stranger >= 0 {
			doubt = fmt.Sprintf("%s shares %s with process %d; stop that, or have the replica pay for the whole card with gpus=", s.Name(), d.Label(), processes[stranger].PID)
		}
	}
	return cards, doubt
}

// mpsServer is the start of the name of NVIDIA's Multi-Process Service, as Linux cuts it. It works
// for the card's other processes.
const mpsServer = "nvidia-cuda-mps"

func (n Node) forWantOfChoice(s Server, servers int) (devices []string, doubt string) {
	var cards, all []string
	labelled := false
	for _, d := range n.Devices {
		all = append(all, d.ID)
		if d.Kind == sensor.GPU {
			cards = append(cards, d.ID)
			labelled = labelled || len(n.States[d.ID].Pods) > 0
		}
	}
	switch {
	case len(cards) == 0:
		return all, ""
	case labelled && s.Pod != "":
		return nil, fmt.Sprintf("the exporter labels no card with the pod %s; check the pod's name, and that the exporter is that of its node", s.Pod)
	case len(cards) == 1 || n.Chosen && servers == 1:
		return cards, ""
	case labelled:
		return nil, fmt.Sprintf("nothing says which cards serve %s; the exporter labels them by pod, so name its pod after its address, as in URL,pod=NAME, or its cards, as in URL,gpus=0+1", s.Name())
	}
	return nil, fmt.Sprintf("nothing says which cards serve %s; name them after its address, as in URL,gpus=0+1, or have the exporter label them by pod", s.Name())
}

// readPodLabels doubts a card that has more pods than servers, and learns the namespace of a server
// that has a card to itself.
func (n Node) readPodLabels(s Server, p *Placement, all []Placement) {
	for _, d := range n.Devices {
		if !slices.Contains(p.Devices, d.ID) {
			continue
		}
		servers := 0
		for _, other := range all {
			if slices.Contains(other.Devices, d.ID) {
				servers++
			}
		}
		pods := n.States[d.ID].Pods
		if len(pods) > servers {
			p.Doubt = fmt.Sprintf("%s shares %s with a pod that is not metered, and no sensor tells their energy apart; give it a card of its own", s.Name(), d.Label())
		}
		if len(pods) == 1 && p.Namespace == "" {
			p.Namespace = pods[0].Namespace
		}
	}
}
