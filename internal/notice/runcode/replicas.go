package runcode

import "github.com/wattmark/wattmark/internal/notice"

// Of requests that are spread over several servers.
const (
	// ReplicasUnmetered: Energy is null, because the servers are on more hosts than the sensors are,
	// or outnumber the cards. Read an exporter on each host, or name the cards that they share with --gpus.
	ReplicasUnmetered notice.Code = "replicas_unmetered"

	// ReplicasShareCards: There are more servers than the cards that --gpus names. If they do not share
	// those, count the others too.
	ReplicasShareCards notice.Code = "replicas_share_cards"
)
