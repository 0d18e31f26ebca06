package pack

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/wattmark/wattmark/internal/bench/engine"
	"github.com/wattmark/wattmark/internal/bench/spec"
)

// This file finds the names of hosts, users and folders in texts, and replaces each with a stand-in
// of its own, so that what differed still differs.

// Names is some hosts and users.
type Names struct{ Hosts, Users []string }

var (
	// hostField matches the keys whose whole value is a host, with or without a port.
	hostField = regexp.MustCompile(`(?i)(^|[._])(host|hostname|node|nodelist|replica|urls?|meters)$`)
	// routeField matches those whose value looks like a path, and is a server's route.
	routeField = regexp.MustCompile(`(^|\.)path$`)
	// vocabularyField matches those whose values are wattmark's own words, whatever a host is called.
	vocabularyField = regexp.MustCompile(`^(format|x-format|code|status|kind|basis|scope|sensor|vendor|runner|type|command|order|stage|metrics|token_source|serving_mode)$`)

	hostName   = regexp.MustCompile(`^(\w[\w.-]*)?[a-z]`)
	bareHost   = regexp.MustCompile(`^(\[[0-9a-fA-F:.]+\]|[\w.-]+)(:\d+)?([/,]|$)`)
	hostInText = regexp.MustCompile(`(?i)(?:[a-z]://(?:[^/@\s]*@)?|\blookup |\bhost(?:name)?=["']?)(\[[0-9a-f:.]+\]|[\w.-]*\w)|\b((?:\d{1,3}\.){3}\d{1,3}):\d`)
	userInPath = regexp.MustCompile(`(?i)[/\\](?:home|users)[/\\]([\w.-]+)`)
	// pathInText matches a path up to its last name, with its folder as a group.
	pathInText = regexp.MustCompile(`(?:^|file://|[\s"'=(\[,;<>]|\w:)((?:~|\.\.|\b[A-Za-z]:)?(?:[/\\][^/\\\s"'<>,;:()\[\]]+)+|~)[/\\]`)
	wholePath  = regexp.MustCompile(`^(?:payload:)?((?:~|\.\.|[A-Za-z]:)?[/\\][^\n:"]+)[/\\][^/\\\n:"]+$`)
	route      = regexp.MustCompile(`^/(v\d+|api|redfish|wattmark|dev|sys|proc)(/|$)`)
	word       = regexp.MustCompile(`\[[0-9a-fA-F:.]+\]|[\w-]+(\.[\w-]+)*`)
)

// A finder collects names, with an editor that changes nothing.
type finder struct{ hosts, users, folders map[string]bool }

func newFinder(known Names) *finder {
	f := &finder{hosts: map[string]bool{}, users: map[string]bool{}, folders: map[string]bool{}}
	for _, host := range known.Hosts {
		f.addHost(host)
	}
	for _, user := range known.Users {
		f.users[strings.ToLower(user)] = true
	}
	return f
}

func (f *finder) edit(key, text string) string {
	bare := bareHost.FindStringSubmatch(text)
	if bare != nil && hostField.MatchString(key) {
		f.addHost(bare[1])
	}
	if !strings.ContainsAny(text, `/\:= `) {
		return text
	}
	for _, match := range hostInText.FindAllStringSubmatch(text, -1) {
		f.addHost(match[1] + match[2])
	}
	for _, match := range userInPath.FindAllStringSubmatch(text, -1) {
		f.users[strings.ToLower(match[1])] = true
	}
	// Only a path that stands alone shows where a folder with spaces in its name ends.
	whole := wholePath.FindStringSubmatch(text)
	if whole != nil && strings.ContainsAny(whole[1], " ,;()[]'") {
		f.folders[whole[1]] = true
	}
	return text
}

func (f *finder) addHost(host string) {
	host = strings.ToLower(host)
	address, err := netip.ParseAddr(strings.Trim(host, "[]"))
	isAddress := err == nil
	_, isSetting := spec.Lookup(host) // a journal has each setting's name under that of its flag, such as url
	switch {
	case isAddress && (address.IsLoopback() || address.IsUnspecified()), host == "localhost":
	case isAddress, hostName.MatchString(host) && !isSetting:
		f.hosts[host] = true
	}
}

// A renamer replaces names.
type renamer struct {
	// names has the stand-in of each host and user, in lower case.
	names map[string]string
	// spaced is the folders that a pattern could not delimit, the longest first.
	spaced  []string
	folders map[string]string
}

func (f *finder) renamer() *renamer {
	r := &renamer{names: map[string]string{}, folders: map[string]string{}}
	for i, user := range slices.Sorted(maps.Keys(f.users)) {
		r.names[user] = fmt.Sprint("user-", i+1)
	}
	for i, host := range slices.Sorted(maps.Keys(f.hosts)) {
		// No such name resolves, so a pack that is run again reaches nobody by chance.
		r.names[host] = fmt.Sprintf("host-%d.invalid", i+1)
	}
	delete(r.names, "")
	r.spaced = slices.SortedFunc(maps.Keys(f.folders), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return r
}

func (r *renamer) edit(key, text string) string {
	if vocabularyField.MatchString(key) && !strings.ContainsAny(text, `\ `) && !strings.HasPrefix(text, "/") {
		return text
	}
	if strings.ContainsAny(text, `/\`) && !routeField.MatchString(key) {
		text = r.withoutFolders(text)
	}
	if key == asKey && !strings.ContainsAny(text, `/\:`) {
		return text
	}
	isHost := hostField.MatchString(key)
	return word.ReplaceAllStringFunc(text, func(found string) string {
		name := strings.ToLower(found)
		if isCommonWord(name) && !isHost {
			return found
		}
		first, _, _ := strings.Cut(name, ".") // a log may give a host with its domain
		if isCommonWord(first) || fileEnding.MatchString(name) {
			first = name
		}
		return cmp.Or(r.names[name], r.names[first], found)
	})
}

// fileEnding tells a file that is named after a host or a user from a host's full name.
var fileEnding = regexp.MustCompile(`\.(gguf|jsonl?|ndjson|csv|tsv|txt|parquet|ya?ml|py|go|cpp|safetensors)$`)

// isCommonWord is true of a name that tells nothing of anyone, and that settings and messages need.
func isCommonWord(name string) bool {
	const common = "root user admin ubuntu gpu cpu wall server offline process container chat model default test docker python"
	return slices.Contains(strings.Fields(common), name) || slices.Contains(engine.Names(), name)
}

// withoutFolders keeps each path's last name, by which a rerun finds the file.
func (r *renamer) withoutFolders(text string) string {
	for i, folder := range r.spaced {
		text = strings.ReplaceAll(text, folder, fmt.Sprintf("/spaced/%d", i)) // which the pattern can delimit
	}
	var edited strings.Builder
	done := 0
	for _, match := range pathInText.FindAllStringSubmatchIndex(text, -1) {
		folder := text[match[2]:match[3]]
		if !route.MatchString(folder) {
			edited.WriteString(text[done:match[2]] + r.standIn(folder) + "/")
			done = match[1]
		}
	}
	return edited.String() + text[done:]
}

func (r *renamer) standIn(folder string) string {
	if r.folders[folder] == "" {
		r.folders[folder] = fmt.Sprint("/folder-", len(r.folders)+1)
	}
	return r.folders[folder]
}

// withinName replaces names that dashes join to others, as in that of a result's folder.
func (r *renamer) withinName(name string) string {
	for _, old := range slices.Sorted(maps.Keys(r.names)) {
		if !isCommonWord(old) {
			name = regexp.MustCompile(`(?i)\b`+regexp.QuoteMeta(old)+`\b`).ReplaceAllLiteralString(name, r.names[old])
		}
	}
	return name
}
