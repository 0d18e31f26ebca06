package workload

import "slices"

// Mix makes requests of a source's prompts: in batches, after prefixes, with media, and
// for several models.
type Mix struct {
	Texts Source
	// Queries, if set, comes first in each request, and Texts is its passages.
	Queries Source
	// Batch is the texts in a request, and ImageBatch the images, from Texts or Images.
	Batch, ImageBatch, AudioBatch int
	// Each text begins with one of Prefixes of that many tokens, which Words writes.
	Prefixes, PrefixTokens int
	Words                  *Synthetic
	Images                 Pool[string]
	Audio                  Pool[Clip]
	Models                 []string
	RandomModel            bool
	Seed                   int64
	// Tags, if set, go before the texts that are not made up.
	Tags *Tags
}

// Item implements Source.
func (m *Mix) Item(n int) Item { return m.item(n, n, true) }

// item is request n, for the model whose turn that is. opens is false for a conversation's later turns.
func (m *Mix) item(n, turn int, opens bool) Item {
	const prefixSeeds, modelSeeds = 0x707265, 0x6d6f64
	var item Item
	if m.Queries != nil {
		item = m.Queries.Item(n)
		item.Prompt = m.Tags.Before(item.Prompt, n)
	}
	for i := range m.Batch {
		var shared []block
		if m.Prefixes > 0 && opens {
			shared = []block{{id: randomFor(m.Seed^prefixSeeds, n*m.Batch+i).IntN(m.Prefixes), tokens: m.PrefixTokens}}
		}
		one := m.text(shared, n*m.Batch+i, opens && m.Queries == nil)
		if i == 0 && m.Queries == nil {
			item = one
		} else {
			// A server counts a batch in its own way, so no length is asked of the whole.
			item.Batch = append(item.Batch, one.Prompt)
			item.InputTokens = 0
		}
	}
	item.OutputTokens *= 1 + len(item.Batch)
	if len(item.Images) > 0 && m.ImageBatch > 1 {
		item.Images = nil
		for i := range m.ImageBatch {
			item.Images = append(item.Images, m.Texts.Item(n*m.ImageBatch+i).Images...)
		}
	}
	item.Images = append(item.Images, m.Images.take(n, m.ImageBatch)...)
	item.Audio = m.Audio.take(n, m.AudioBatch)
	if len(item.Images)+len(item.Audio) > 0 {
		item.InputTokens = 0
	}
	count := len(m.Models)
	if count > 1 && item.Model == "" {
		if m.RandomModel {
			turn = randomFor(m.Seed^modelSeeds, turn).IntN(count)
		}
		item.Model = m.Models[(turn%count+count)%count]
	}
	return item
}

func (m *Mix) text(shared []block, n int, tagged bool) Item {
	if m.Texts == Source(m.Words) {
		return m.Words.after(shared, n)
	}
	item := m.Texts.Item(n)
	if item.Messages != nil && !m.Tags.Marks(n) {
		return item
	}
	if item.Messages != nil {
		at := item.tagPlace
		item.Messages = m.Tags.inMessages(item.Messages, at.from, func(text string) int { return tagFor(text, at.pass) })
		return item
	}
	tag := n
	if trace, ok := m.Texts.(*Trace); ok {
		tag = tagFor(item.Prompt, trace.pass(n))
		tagged = tagged && trace.entry(n).text != ""
	}
	if tagged {
		item.Prompt = m.Tags.Before(item.Prompt, tag)
		item.Batch = slices.Clone(item.Batch)
		for i, text := range item.Batch {
			item.Batch[i] = m.Tags.Before(text, tag)
		}
	}
	if shared != nil {
		item.Prompt = m.Words.prefix(shared) + " " + item.Prompt
		item.InputTokens = 0
	}
	return item
}
