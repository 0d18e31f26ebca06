package tokenizer

// processorSpec is a tokenizer's post-processor, which puts special tokens around a text.
type processorSpec struct {
	Type       string           `json:"type"`
	Processors []*processorSpec `json:"processors"`
	Single     []struct {
		Special any `json:"SpecialToken"`
	} `json:"single"`
}

// added is how many it puts around one.
func (s *processorSpec) added() (tokens int) {
	if s == nil {
		return 0
	}
	if s.Type == "BertProcessing" || s.Type == "RobertaProcessing" {
		return 2
	}
	for _, part := range s.Processors {
		tokens += part.added()
	}
	for _, piece := range s.Single {
		if piece.Special != nil {
			tokens++
		}
	}
	return tokens
}
