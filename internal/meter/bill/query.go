package bill

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/wattmark/wattmark/internal/meter/result"
	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/sensor"
)

// A Key is something that rows are told apart by.
type Key string

// The keys.
const (
	Model     Key = "model"
	Tenant    Key = "tenant"
	Namespace Key = "namespace"
	Replica   Key = "replica"
)

// An IdleRule says who pays for what a model's cards drew with no request in flight.
type IdleRule string

// The rules. Under both, the model does.
const (
	IdleApart  IdleRule = "apart"
	IdleShared IdleRule = "shared"
)

// The values of Query.Scope.
const (
	Walls   = "wall"
	Devices = "devices"
)

// A Query says which bill is wanted.
type Query struct {
	// From and To, where they are zero, are the ends of what the folders hold.
	From, To time.Time
	Zone     *time.Location // of its days; nil is UTC
	By       []Key
	Idle     IdleRule // "" is IdleApart
	Tariff   Tariff
	// Bases and Scope choose among meters whose figures are of different kinds. Without them, such
	// a mixture is refused.
	Bases []sensor.Basis
	Scope string
}

// Check refuses a value that means nothing.
func (q Query) Check() error {
	for i, key := range q.By {
		if !slices.Contains([]Key{Model, Tenant, Namespace, Replica}, key) || slices.Contains(q.By[:i], key) {
			return fmt.Errorf("--by has %s; give any of model, tenant, namespace and replica, each once", notice.Quote(string(key)))
		}
	}
	for _, basis := range q.Bases {
		if !slices.Contains([]sensor.Basis{sensor.Measured, sensor.Modelled, sensor.Simulated}, basis) {
			return fmt.Errorf("--basis has %s; give measured, modelled or simulated", notice.Quote(string(basis)))
		}
	}
	if !slices.Contains([]IdleRule{"", IdleApart, IdleShared}, q.Idle) {
		return fmt.Errorf("--idle is %s; give apart or shared", notice.Quote(string(q.Idle)))
	}
	if !slices.Contains([]string{"", Walls, Devices}, q.Scope) {
		return fmt.Errorf("--scope is %s; give wall or devices", notice.Quote(q.Scope))
	}
	return nil
}

func (q Query) zone() *time.Location { return cmp.Or(q.Zone, time.UTC) }

// Moment writes a time as the bill's messages do.
func (q Query) Moment(t time.Time) string { return t.In(q.zone()).Format("2006-01-02 15:04:05 MST") }

// Wants reports whether a meter's figures are of a kind that was asked for.
func (q Query) Wants(basis sensor.Basis, scope []sensor.Kind) bool {
	if len(q.Bases) > 0 && !slices.Contains(q.Bases, basis) {
		return false
	}
	return q.Scope == "" || slices.Contains(scope, sensor.Wall) == (q.Scope == Walls)
}

// CheckMixture refuses to add up figures of different kinds, unless the user named them. Each map
// has the name of one meter for each kind that was found.
func (q Query) CheckMixture(bases map[sensor.Basis]string, kinds map[sensor.Kind]string) error {
	if len(bases) > 1 && len(q.Bases) == 0 {
		var found []string
		for basis, meter := range bases {
			found = append(found, string(basis)+" in "+meter)
		}
		slices.Sort(found)
		return fmt.Errorf("the energy is %s; choose one with --basis, or name each there to add them up", strings.Join(found, ", and "))
	}
	wall, hasWall := kinds[sensor.Wall]
	if hasWall && len(kinds) > 1 {
		inside := cmp.Or(kinds[sensor.GPU], kinds[sensor.CPU], kinds[sensor.DRAM])
		return fmt.Errorf("%s is of a whole machine at the wall, and %s of devices inside one; choose with --scope devices or --scope wall", wall, inside)
	}
	return nil
}

// rowOf leaves of an account what tells its row from the others.
func (q Query) rowOf(a result.Account) result.Account {
	row := result.Account{Kind: result.Work}
	idleOfNoTenant := a.Kind == result.Idle && slices.Contains(q.By, Tenant)
	if a.Kind == result.Unused || a.Kind == result.Shared || idleOfNoTenant {
		row.Kind = a.Kind
	}
	for _, key := range q.By {
		switch key {
		case Model:
			row.Model = a.Model
		case Tenant:
			row.Tenant = a.Tenant
		case Namespace:
			row.Namespace = a.Namespace
		case Replica:
			row.Replica = a.Replica
		}
	}
	return row
}
