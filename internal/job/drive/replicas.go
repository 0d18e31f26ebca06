package drive

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/protocol"
	"github.com/wattmark/wattmark/internal/meter/journal"
)

// This file spreads a run's requests over several servers of the same models.

// A Replica is one of them.
type Replica struct {
	*Server
	// Name is its host and port, with any path that tells it from another's. It holds no secret.
	Name string
}

// Spread has the servers at these addresses take the requests in turn. The first is s itself.
func (s *Server) Spread(addresses []string) error {
	for i, address := range addresses {
		server := s
		if i > 0 {
			target := s.target
			target.URL = address
			var err error
			server, err = Connect(target, s.models)
			if err != nil {
				return err
			}
		}
		name := replicaName(address)
		if slices.ContainsFunc(s.replicas, func(r Replica) bool { return r.Name == name }) {
			name = fmt.Sprintf("%s (%d)", name, i+1)
		}
		s.replicas = append(s.replicas, Replica{server, name})
	}
	return nil
}

func replicaName(address string) string {
	parsed, _ := url.Parse(address) // a client has
	root, _, _ := strings.Cut(parsed.Path, "/v1")
	return parsed.Host + strings.TrimRight(root, "/")
}

// Replicas is those that Spread made, or else the one server, which has no name.
func (s *Server) Replicas() []Replica {
	if s.replicas == nil {
		return []Replica{{Server: s}}
	}
	return s.replicas
}

// Close drops the idle connections to each.
func (s *Server) Close() {
	for _, replica := range s.Replicas() {
		replica.Client.Close()
	}
}

// assign records which replica gets request or conversation n, and gives its client. Models take
// their turns within each replica's, or some would never be asked of some.
func (s *Server) assign(record *journal.Request, n int) *protocol.Client {
	if s.replicas == nil {
		return s.Client
	}
	replica := s.replicas[n/len(s.models)%len(s.replicas)]
	record.Replica = replica.Name
	return replica.Client
}

// clientOf is that of the replica that a request was assigned to, or else of the first.
func (s *Server) clientOf(record *journal.Request) *protocol.Client {
	for _, replica := range s.replicas {
		if replica.Name == record.Replica {
			return replica.Client
		}
	}
	return s.Client
}
