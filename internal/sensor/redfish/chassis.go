package redfish

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/notice"
)

// This file finds the one chassis that is the machine. A controller may also list its cards, its
// backplane and the enclosure around it, each with a power that overlaps the machine's.

// maxChassis bounds the requests that an opening makes.
const maxChassis = 500

type link struct {
	Path string `json:"@odata.id"`
}

func (l link) leadsTo(c chassis) bool { return path.Clean(l.Path) == c.Path }

type chassis struct {
	Path                                   string `json:"-"`
	ID                                     string `json:"Id"`
	Name, Manufacturer, Model, ChassisType string
	EnvironmentMetrics, Power              link
	Links                                  struct {
		ContainedBy               link
		Contains, ComputerSystems []link
	}

	gauge gauge // the zero value if it has none that works
}

func (c chassis) isPart() bool {
	return slices.Contains([]string{"Card", "Component", "Module", "IPBasedDrive"}, c.ChassisType)
}

func (c chassis) holdsComputer() bool { return len(c.Links.ComputerSystems) > 0 }

func (c chassis) givesPower() bool { return c.gauge.path != "" }

func (c chassis) holds(inner chassis) bool {
	return inner.Links.ContainedBy.leadsTo(c) || slices.ContainsFunc(c.Links.Contains, func(l link) bool { return l.leadsTo(inner) })
}

// around lists the chassis that hold c, at any depth.
func (c chassis) around(all []chassis) (outer []chassis) {
	for range all { // which bounds a circle of links
		at := slices.IndexFunc(all, func(o chassis) bool { return o.Path != c.Path && o.holds(c) })
		if at < 0 {
			break
		}
		c = all[at]
		outer = append(outer, c)
	}
	return outer
}

// findMachine returns the chassis that the URL names, or else the one that is the whole machine.
func (c *controller) findMachine(ctx context.Context) (chassis, error) {
	prefix, rest, _ := strings.Cut(c.base.Path, Root)
	collection := prefix + Root + "/Chassis"
	if prefix == c.base.Path { // it ends at /redfish
		collection = Root + "/Chassis"
	}
	named, isNamed := strings.CutPrefix(path.Clean(rest), "/Chassis/")
	if isNamed {
		id, _, _ := strings.Cut(named, "/")
		return c.namedChassis(ctx, collection+"/"+id)
	}
	all, err := c.listChassis(ctx, collection)
	if err != nil {
		return chassis{}, err
	}
	for i := range all {
		if all[i].isPart() {
			continue
		}
		all[i].gauge, err = c.findGauge(ctx, all[i])
		if err != nil {
			return chassis{}, err
		}
	}
	return machineAmong(all)
}

func (c *controller) namedChassis(ctx context.Context, at string) (chassis, error) {
	named, err := c.chassisAt(ctx, at)
	if err != nil {
		return named, err
	}
	named.gauge, err = c.findGauge(ctx, named)
	if err == nil && !named.givesPower() {
		return named, errNoMachinePower
	}
	return named, err
}

func (c *controller) chassisAt(ctx context.Context, at string) (chassis, error) {
	found := chassis{Path: path.Clean(at)}
	err := c.get(ctx, at, &found)
	return found, err
}

func (c *controller) listChassis(ctx context.Context, collection string) (all []chassis, err error) {
	var members []link
	for pages, next := 0, collection; next != ""; pages++ {
		var page struct {
			Members []link
			Next    string `json:"Members@odata.nextLink"`
		}
		if err := c.get(ctx, next, &page); err != nil {
			return nil, err
		}
		members = append(members, page.Members...)
		if max(pages, len(members)) > maxChassis {
			return nil, notice.Errorf("it lists over %d chassis", maxChassis).Fix("give the URL of one")
		}
		next = page.Next
	}
	for _, member := range members {
		if slices.ContainsFunc(all, member.leadsTo) {
			continue
		}
		found, err := c.chassisAt(ctx, member.Path)
		if errors.Is(err, errNotFound) { // as for an empty slot
			continue
		}
		if err != nil {
			return nil, err
		}
		all = append(all, found)
	}
	return all, nil
}

var errNoMachinePower = notice.Errorf("it gives no power for the whole machine, or always 0 W, as with power supplies that have no sensor").
	Fix("read a metered outlet")

// machineAmong prefers a chassis that holds a computer to any other, and then the outermost.
func machineAmong(all []chassis) (chassis, error) {
	var computers, others []chassis
	for _, c := range all {
		outer := c.around(all)
		switch {
		case !c.givesPower():
		case c.holdsComputer():
			coversIt := func(o chassis) bool { return o.holdsComputer() && o.givesPower() }
			if !slices.ContainsFunc(outer, coversIt) {
				computers = append(computers, c)
			}
		case !slices.ContainsFunc(outer, chassis.holdsComputer) && !slices.ContainsFunc(outer, chassis.givesPower):
			others = append(others, c)
		}
	}
	if len(computers) == 0 {
		computers = others
	}
	switch len(computers) {
	case 0:
		return chassis{}, errNoMachinePower
	case 1:
		return computers[0], checkCoversComputers(computers[0], all)
	}
	var paths []string
	for _, c := range computers {
		paths = append(paths, c.Path)
	}
	return chassis{}, notice.Errorf("%d chassis give power, and it is not known which does the work", len(paths)).
		Fix("end the URL with the path of one: %s", notice.SomeOf(paths))
}

// checkCoversComputers refuses a chassis that is beside the computer's, such as its disks'.
func checkCoversComputers(chosen chassis, all []chassis) error {
	if chosen.holdsComputer() {
		return nil
	}
	for _, c := range all {
		isChosen := func(o chassis) bool { return o.Path == chosen.Path }
		if c.holdsComputer() && !slices.ContainsFunc(c.around(all), isChosen) {
			return notice.Errorf("the computer's chassis %s gives no power", c.Path).
				Fix("if %s covers the machine, end the URL with that", chosen.Path)
		}
	}
	return nil
}
