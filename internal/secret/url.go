package secret

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"strings"
)

// URL returns a server's address without its user, its password, its query's values
// and any key in its path.
func URL(raw string) string {
	u, err := url.Parse(raw)
	if err != nil {
		return Mask
	}
	return maskAddress(*u, func(string) {})
}

func maskAddress(u url.URL, found func(string)) string {
	if u.User != nil {
		password, _ := u.User.Password()
		found(cmp.Or(password, u.User.Username()))
		found(base64.StdEncoding.EncodeToString([]byte(u.User.Username() + ":" + password)))
		u.User = url.User(Mask)
	}
	path := maskPath(u.Path, found)
	if path != u.Path {
		u.Path, u.RawPath = path, ""
	}
	query := url.Values{}
	for part := range strings.FieldsFuncSeq(u.RawQuery, func(r rune) bool { return r == '&' }) {
		name, value, assigned := strings.Cut(part, "=")
		if !assigned { // the whole of it may be a key
			name, value = Mask, part
		}
		found(value)
		name, _ = url.QueryUnescape(name) // one that is malformed is left out
		query.Set(name, Mask)
	}
	u.RawQuery = query.Encode()
	u.Fragment = ""
	return u.String()
}

// urlInText takes any scheme, and is no stricter than the programs that are given such URLs.
// Its groups are the scheme, the user and password, the host, the path, and the query.
var urlInText = regexp.MustCompile(`([a-zA-Z][\w+.-]*://)` +
	`([^\s/@:"]*:[^\s/"]*@|[^\s/@:"]*:\d*[^\s\d/"][^\s"@]*@|[^\s/?"]*@)?` +
	`([^\s/?#"'<>]*)([^\s?#"'<>]*)([?#][^\s"'<>]*)?`)

// maskURLs is for the URLs in a setting or a message, and leaves alone one with no credential.
func maskURLs(text string, found func(string)) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return urlInText.ReplaceAllStringFunc(text, func(match string) string {
		trimmed := strings.TrimRight(match, ".,;:)]}\\") // the sentence's
		parts := urlInText.FindStringSubmatch(trimmed)
		if parts == nil {
			return match
		}
		scheme := parts[1]
		user := parts[2]
		host := parts[3]
		path := parts[4]
		query := parts[5]
		name, password, _ := strings.Cut(strings.TrimSuffix(user, "@"), ":")
		isDigest := strings.HasPrefix(host, "sha256:") // docker://ubuntu@sha256:…
		if user != "" && !isDigest && !isReference(cmp.Or(password, name)) {
			found(cmp.Or(password, name))
			user = Mask + "@"
		}
		return scheme + user + host + maskPath(path, found) + maskQuery(query, found) + match[len(trimmed):]
	})
}

var (
	queryPart = regexp.MustCompile(`[^?#&]+`)
	// plainValue is a number, a date, a version or a short word.
	plainValue = regexp.MustCompile(`^(v?[\d.-]{0,10}(-?[a-z]{1,10})?|[A-Z][a-z]{1,9}|[a-z]{1,5}[_-]?\d{1,3})$`)
)

func maskQuery(query string, found func(string)) string {
	return queryPart.ReplaceAllStringFunc(query, func(part string) string {
		start := strings.Index(part, "=") + 1
		name := part[:max(start-1, 0)]
		value := part[start:]
		switch {
		case value == "" || isReference(value):
			return part
		case credentialName.MatchString(name):
			found(value)
			return part[:start] + Mask
		case plainValue.MatchString(value):
			return part
		}
		found(value)
		return part[:start] + fingerprint(value)
	})
}

var (
	uuid = regexp.MustCompile(`(?i)^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$`)
	// The segment that follows one of these is a key, or is a name or a commit.
	beforeKey  = regexp.MustCompile(`(?i)^((api|access|auth)[_-]?)?(keys?|token|secret)$`)
	beforeName = regexp.MustCompile(`^(models|deployments|resolve|raw|blob|tree|commit|snapshots)$`)
	fileOrSum  = regexp.MustCompile(`\.[a-z]{2,11}$|@sha256:`)
)

func maskPath(path string, found func(string)) string {
	segments := strings.Split(path, "/")
	before := ""
	for i, segment := range segments {
		if isKeyInPath(before, segment) {
			found(segment)
			segments[i] = fingerprint(segment)
		}
		before = segment
	}
	return strings.Join(segments, "/")
}

func isKeyInPath(before, segment string) bool {
	switch {
	case segment == "" || isReference(segment):
		return false
	case beforeKey.MatchString(before) || issuedKey.MatchString(segment) || strings.HasPrefix(segment, "sk-"):
		return true
	case beforeName.MatchString(before) || fileOrSum.MatchString(segment):
		return false
	}
	return uuid.MatchString(segment) || HasRandomRun(segment)
}

// fingerprint masks what may be a key, but may as well name one deployment among several. Its
// four digits keep their runs from being taken for each other's, and are too few to find a key by.
func fingerprint(value string) string {
	return fmt.Sprintf("%s-%.2x", Mask, sha256.Sum256([]byte(value)))
}
