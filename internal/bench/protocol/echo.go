package protocol

import "strings"

// withoutEcho drops the prompt from the start of a reply, if it was to be echoed.
func (a *asked) withoutEcho(text string) string {
	if !a.echoed {
		return text
	}
	// A prompt that has been through a tokenizer may have lost the space around it,
	// and gained a start token such as <|begin_of_text|>.
	const maxLead = 32
	prompt := strings.TrimSpace(a.text())
	lead, rest, found := strings.Cut(text, prompt)
	lead = strings.TrimSpace(lead)
	if found && len(lead) <= maxLead && (lead == "" || strings.HasSuffix(lead, ">")) {
		return rest
	}
	return text
}
