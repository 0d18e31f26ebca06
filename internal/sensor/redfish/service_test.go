package redfish

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
)

type object = map[string]any

const chassisPath = Root + "/Chassis/"

// A box describes a chassis of the stand-in.
type box struct {
	id, kind string
	computer bool
	inside   string   // the id of the chassis that holds it
	holds    []string // the same link, from the other side
	watts    any      // its EnvironmentMetrics' reading; nil for no such resource
	controls []object // its Power's; nil likewise
}

// noReading is JSON's null.
var noReading = json.RawMessage("null")

// A service is a controller's resources, by path.
type service map[string]object

func linkTo(path string) object { return object{"@odata.id": path} }

func (s service) add(path, schema string, fields object) {
	name, _, _ := strings.Cut(schema, ".")
	fields["@odata.id"] = path
	fields["@odata.type"] = "#" + schema + "." + name
	fields["Name"] = name
	if schema != name { // collections have no version, and no Id
		fields["Id"] = path[strings.LastIndex(path, "/")+1:]
	}
	s[path] = fields
}

func serviceOf(boxes ...box) service {
	s := service{}
	members := []object{}
	for _, b := range boxes {
		members = append(members, linkTo(chassisPath+b.id))
		s.addChassis(b)
	}
	s.add(Root+"/Chassis", "ChassisCollection", object{"Members": members, "Members@odata.count": len(members)})
	return s
}

func (s service) addChassis(b box) {
	path := chassisPath + b.id
	links := object{}
	chassis := object{"ChassisType": b.kind, "Manufacturer": "Acme", "Model": nil, "Links": links}
	if b.computer {
		links["ComputerSystems"] = []object{linkTo(Root + "/Systems/" + b.id)}
	}
	if b.inside != "" {
		links["ContainedBy"] = linkTo(chassisPath + b.inside)
	}
	for _, inner := range b.holds {
		held, _ := links["Contains"].([]object)
		links["Contains"] = append(held, linkTo(chassisPath+inner))
	}
	if b.watts != nil {
		chassis["EnvironmentMetrics"] = linkTo(path + "/EnvironmentMetrics")
		s.add(path+"/EnvironmentMetrics", "EnvironmentMetrics.v1_5_0", object{"PowerWatts": object{"Reading": b.watts}})
	}
	if b.controls != nil {
		for i, control := range b.controls {
			control["MemberId"] = string(rune('0' + i))
			control["@odata.id"] = path + "/Power#/PowerControl/" + string(rune('0'+i))
		}
		chassis["Power"] = linkTo(path + "/Power")
		s.add(path+"/Power", "Power.v1_7_3", object{"PowerControl": slices.Clone(b.controls)})
	}
	s.add(path, "Chassis.v1_28_0", chassis)
}

func control(context string, watts any) object {
	c := object{"PowerConsumedWatts": watts}
	if context != "" {
		c["PhysicalContext"] = context
	}
	return c
}

func (s service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	resource, ok := s[r.URL.Path]
	if !ok {
		http.NotFound(w, r)
		return
	}
	_ = json.NewEncoder(w).Encode(resource)
}
