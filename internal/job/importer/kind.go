package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/sensor"
	"github.com/wattmark/wattmark/internal/table"
)

// This file tells what a log's readings cover. One log may hold a wall meter's beside those of
// the devices inside it.

func (l *powerLog) guessKind() sensor.Kind {
	named := l.channels[0].main().name + " " + strings.ToLower(l.Head[0].Cell(l.columns.at(isDevice)))
	byGPU := slices.ContainsFunc(l.columns.with(isDevice), func(c column) bool { return strings.Contains(c.name, "gpu") || c.name == "card" })
	byUUID := strings.HasPrefix(l.Head[0].Cell(l.columns.at(isUUID)), "GPU-")
	byName := strings.Contains(named, "gpu") || strings.Contains(named, "dcgm") || strings.Contains(named, " card")
	if l.logger.known() || byGPU || byUUID || byName {
		return sensor.GPU
	}
	for _, kind := range []sensor.Kind{sensor.CPU, sensor.DRAM} {
		if strings.Contains(named, string(kind)) {
			return kind
		}
	}
	return sensor.Wall
}

var letters = regexp.MustCompile(`[a-z]+`)

// kindOf is that of one device: what its own names say, and else the log's. Names are heeded only
// where the first device's say a kind too, as others are more likely those of hosts.
func (l *powerLog) kindOf(ch channel, row table.Row) sensor.Kind {
	if l.kindGiven || l.logger.known() {
		return l.kind
	}
	first := l.kindInNames(l.channels[0], l.Head[0])
	own := l.kindInNames(ch, row)
	if first == "" || own == "" || own == first && first != l.kind {
		return l.kind
	}
	return own
}

// kindInNames goes by the last word that says one, so gpu-server is a machine and node1/gpu0 a card.
func (l *powerLog) kindInNames(ch channel, row table.Row) sensor.Kind {
	name := strings.ToLower(l.index(row))
	if len(l.channels) > 1 {
		name += " " + ch.main().name
	}
	var kind sensor.Kind
	for _, word := range letters.FindAllString(name, -1) {
		switch word {
		case "wall", "plug", "pdu", "psu", "outlet", "mains", "redfish", "ipmi", "bmc":
			return sensor.Wall
		case "system", "machine", "node", "server", "host", "chassis", "box":
			kind = sensor.Wall
		case "gpu", "card":
			kind = sensor.GPU
		case "cpu", "package":
			kind = sensor.CPU
		case "dram":
			kind = sensor.DRAM
		}
	}
	return kind
}

// trackPartsFirst gives the first places to the devices that are no wall meters, if the head of the
// log has both sorts. sensor.Counted needs that order.
func (c *copier) trackPartsFirst() error {
	l := c.log
	type part struct {
		channel int
		row     table.Row
	}
	var parts []part
	hasWall := false
	for _, row := range l.Head {
		for i, ch := range l.channels {
			_, _, isReading := l.mark.Number(row.Cell(ch.main().at))
			switch {
			case !isReading:
			case l.kindOf(ch, row) == sensor.Wall:
				hasWall = true
			default:
				parts = append(parts, part{i, row})
			}
		}
	}
	if !hasWall {
		return nil
	}
	for _, p := range parts {
		if _, err := c.track(trackKey{l.key(p.row), 0, p.channel}, p.row); err != nil {
			return err
		}
	}
	return nil
}
