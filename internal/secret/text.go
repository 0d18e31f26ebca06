package secret

import (
	"regexp"
	"slices"
	"strings"
)

// This file knows a credential by its form.

// Text masks the credentials in a setting or a message: those in URLs, the keys that have an
// issuer's prefix, and values that are given a credential's name. Other text is unchanged.
func Text(text string) string { return TextFinding(text, func(string) {}) }

// TextFinding is Text, and calls found with each credential that it hides.
func TextFinding(text string, found func(string)) string {
	text = maskURLs(text, found)
	if containsAny(text, issuedKeyStarts) {
		text = replaceGroup(issuedKey, text, func([]string) bool { return true }, found)
	}
	if strings.Contains(text, "@") {
		text = replaceGroup(userAndPassword, text, func(m []string) bool { return isLiteral(m[1]) }, found)
	}
	if !namesCredential(text) { // the usual case, for which the patterns below are slow
		return text
	}
	text = replaceGroup(credentialHeader, text, func(m []string) bool { return isLiteral(m[1]) }, found)
	text = replaceGroup(bearer, text, func(m []string) bool { return isLiteral(m[1]) && isMixed(m[1]) }, found)
	for _, pattern := range assignments {
		text = replaceGroup(pattern, text, func(m []string) bool { return isCredential(m[1], m[2]) }, found)
	}
	return text
}

func namesCredential(text string) bool {
	words := []string{"key", "secret", "pass", "pwd", "credential", "auth", "token", "cookie", "bearer"}
	return containsAny(strings.ToLower(text), words)
}

func containsAny(text string, parts []string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

const (
	credentialWords = `key|secret|passw(?:or)?d|passphrase|pwd|pass|credentials?|auth|token`
	assignedName    = `(?i)([\w.-]*(?:` + credentialWords + `))`
	assigns         = `\\?["']?[ \t]*[=:][ \t]*`
)

var (
	// issuedKey has the prefixes of OpenAI, Anthropic, Hugging Face, NVIDIA, Groq, GitHub, GitLab,
	// AWS and Google, a JSON web token, and a private key in PEM.
	issuedKey = regexp.MustCompile(`\b((?:sk-|nvapi-|glpat-|github_pat_|AIza)[\w-]{16,}|(?:hf|gsk|gh[pousr])_[A-Za-z0-9]{16,}|A[KS]IA[A-Z0-9]{16}|` +
		`eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|BEGIN [A-Z ]*PRIVATE KEY-----[^-]+)`)
	// issuedKeyStarts has the start of every match of issuedKey, and is far quicker to look for.
	issuedKeyStarts = []string{"sk-", "nvapi-", "glpat-", "github_pat_", "AIza", "hf_", "gsk_", "gh", "AKIA", "ASIA", "eyJ", "BEGIN "}

	credentialHeader = regexp.MustCompile(`(?i)(?:cookie|authorization)["']?(?:[=:]|, b?["'])[ \t]*(?:\[?b?["'])?((?:bearer |basic |token )?[^\s"'),;]+(?:; ?[\w.-]+=[^\s"'),;]+)*)`)
	bearer           = regexp.MustCompile(`(?i)\bbearer ([\w.~+/=-]{8,})`)
	// userAndPassword is an address that lacks its scheme.
	userAndPassword = regexp.MustCompile(`(?:^|[\s="'])[\w.-]+:([^\s/@"']+)@(?:[\w-]+\.[\w.-]+|localhost|tcp\(|[\w-]+:\d{2,5}\b)`)
	// assignments give a name and its value: in either quotes, bare, and as a flag's argument.
	assignments = []*regexp.Regexp{
		regexp.MustCompile(assignedName + assigns + `\\?"([^"\n]*[^"\n\\])`),
		regexp.MustCompile(assignedName + assigns + `'([^'\n]+)`),
		regexp.MustCompile(assignedName + assigns + `([^\s"'\\,;&)}\]]+)`),
		regexp.MustCompile(`(?:^|\s)--` + assignedName + ` +["']?([^\s"'-][^\s"']*)`),
	}
	// certainName is one that no tokenizer's setting, and no map's key, has.
	certainName = regexp.MustCompile(`(?i)(secret|passw(or)?d|passphrase|[_-]pwd|(api|access|private|secret|account)[_-]?key|(hf|hub|api|auth|access|refresh|session)[_-]?token)$`)
	noValue     = regexp.MustCompile(`(?i)^(none|null|nil|true|false|\*+|\d{1,3})$`)
	alphanumRun = regexp.MustCompile(`[A-Za-z0-9]{16,}`)
)

// IsCertainName reports whether whatever has that name is a credential.
func IsCertainName(name string) bool { return certainName.MatchString(name) }

// MaskMatches masks the last group of each match of a pattern.
func MaskMatches(pattern *regexp.Regexp, text string) string {
	return replaceGroup(pattern, text, func([]string) bool { return true }, func(string) {})
}

// replaceGroup masks the last group of each match that hide accepts.
func replaceGroup(pattern *regexp.Regexp, text string, hide func(groups []string) bool, found func(string)) string {
	var out strings.Builder
	done := 0
	for _, at := range pattern.FindAllStringSubmatchIndex(text, -1) {
		var groups []string
		for i := 0; i < len(at); i += 2 {
			groups = append(groups, text[at[i]:at[i+1]])
		}
		if hide(groups) {
			found(groups[len(groups)-1])
			out.WriteString(text[done:at[len(at)-2]] + Mask)
			done = at[len(at)-1]
		}
	}
	return out.String() + text[done:]
}

func isCredential(name, value string) bool {
	if !isLiteral(value) {
		return false
	}
	if certainName.MatchString(name) {
		return true
	}
	// A name that merely ends in "key" or "token" needs a value that looks the part.
	isPathOrMarkup := strings.ContainsAny(value, "/.<| ")
	isVariable := strings.Contains(name, "_") && name == strings.ToUpper(name)
	return !isPathOrMarkup && (isVariable || HasRandomRun(value))
}

func isLiteral(value string) bool {
	lastWord := value[strings.LastIndex(value, " ")+1:]
	return !isReference(value) && !isReference(lastWord) && !noValue.MatchString(value)
}

// isReference is true of what stands for a value: a shell's variable or command, a
// template's field, or our own mask.
func isReference(value string) bool {
	return strings.HasPrefix(value, Mask) || strings.IndexAny(value, "$`{[<") == 0
}

// isMixed is true of eight characters or more, with both letters and digits.
func isMixed(value string) bool {
	return len(value) >= 8 && strings.ContainsAny(value, "0123456789") && strings.ToLower(value) != strings.ToUpper(value)
}

// HasRandomRun looks for more letters and digits in a row than a word or a model's name has.
func HasRandomRun(text string) bool {
	const longestWord = 20
	for _, run := range alphanumRun.FindAllString(text, -1) {
		if len(run) > longestWord || isMixed(run) {
			return true
		}
	}
	return false
}
