package tally

import (
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/meter/journal"
	"github.com/wattmark/wattmark/internal/meter/result"
)

// accountOf is that of some replicas. It has a model or a namespace only if they agree on it.
func accountOf(kind result.UsageKind, replicas []journal.Replica) result.Account {
	var names, models, namespaces []string
	for _, r := range replicas {
		names = append(names, r.Name)
		models = append(models, r.Model)
		namespaces = append(namespaces, r.Namespace)
	}
	return result.Account{Kind: kind, Model: only(models), Namespace: only(namespaces), Replica: strings.Join(distinct(names), "+")}
}

// only is the value that all have, or "".
func only(values []string) string {
	values = distinct(values)
	if len(values) != 1 {
		return ""
	}
	return values[0]
}

func (d *division) requestAccount(r journal.Request) result.Account {
	account := accountOf(result.Work, d.serversOf(r.Model))
	account.Model = r.Model
	account.Tenant = r.Tenant
	return account
}

func (d *division) servedAccount(s journal.Served) result.Account {
	account := accountOf(result.Work, d.replicas)
	if d.doubt != "" {
		account = accountOf(result.Untold, d.named(s))
	}
	account.Model = s.Model
	return account
}

func (d *division) sharedAccount() result.Account {
	account := accountOf(result.Shared, d.replicas)
	account.Model = ""
	return account
}

// idleAccount has a model if the devices serve no other.
func (d *division) idleAccount() result.Account {
	if len(d.replicas) == 0 {
		return result.Account{Kind: result.Unused}
	}
	account := accountOf(result.Idle, d.replicas)
	models := slices.Clone(d.models)
	for _, r := range d.replicas {
		models = append(models, r.Model)
		if len(d.models) == 0 {
			models = append(models, r.Lately.Model)
		}
	}
	account.Model = only(slices.DeleteFunc(models, func(model string) bool { return model == "" }))
	return account
}
