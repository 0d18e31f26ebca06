// Package quality keeps a run's replies and scores them: against the dataset's answers, against
// another run's replies, and by the user's own command. It works on finished runs alone, and
// writes only beside their results.
package quality

import (
	"bufio"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/wattmark/wattmark/internal/fileio"
	"github.com/wattmark/wattmark/internal/meter/store"
)

// RepliesFormat names this version of a line of replies.jsonl. Adding a key does not change it.
const RepliesFormat = "wattmark.replies/1"

// maxKeptBytes bounds the text that waits in memory for the window to close.
const maxKeptBytes = 1 << 30

// A Reply is one measured request, and what came back.
type Reply struct {
	Format string `json:"format"`
	// ID is the request's, as in the request table.
	ID int `json:"id"`
	// Row is the prompt's place in its file, from 1. A made-up prompt has none.
	Row int `json:"row,omitempty"`
	// Question is a digest of the prompt as its file has it. Replies that share one count as one question.
	Question string `json:"question"`
	// Asked is a digest of what was sent: the prompt with any tag, its media and the limits on lengths.
	Asked string `json:"asked"`
	// Prompt is the text that was sent.
	Prompt string `json:"prompt"`
	// Messages is what was sent in its place, for a file of chats.
	Messages []json.RawMessage `json:"messages,omitempty"`
	// Tagged says that words were put before it, to keep it out of the server's cache.
	Tagged bool `json:"tagged,omitempty"`
	// Sampled says that decoding was not known to be greedy.
	Sampled bool `json:"sampled,omitempty"`
	// Answers are those that its file counts as right.
	Answers []string `json:"answers,omitempty"`
	// Text is the reply, without any reasoning.
	Text string `json:"reply"`
	// Reasoning is what the server marked as such, or what came before </think>.
	Reasoning    string `json:"reasoning,omitempty"`
	FinishReason string `json:"finish_reason,omitempty"`
	// Error says why the request failed.
	Error string `json:"error,omitempty"`
}

func (r Reply) failed() bool { return r.Error != "" }

// Digest tells some values from others.
func Digest(values ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values) // they are texts, numbers and what JSON was decoded into
	return fmt.Sprintf("%.8x", sum.Sum(nil))
}

// A Keeper holds a run's replies in memory, so that the window has none of the disk's work.
// It is safe for concurrent use.
type Keeper struct {
	mu      sync.Mutex
	replies []Reply
	bytes   int
}

// Add takes a reply, and sets apart the reasoning that a server left in its text.
func (k *Keeper) Add(r Reply) {
	r.Format = RepliesFormat
	reasoning, text, ended := strings.Cut(r.Text, "</think>")
	if ended || strings.HasPrefix(strings.TrimSpace(r.Text), "<think>") {
		r.Reasoning += strings.TrimPrefix(strings.TrimSpace(reasoning), "<think>")
		r.Text = text
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.bytes += len(r.Prompt) + len(r.Text) + len(r.Reasoning)
	for _, message := range r.Messages {
		k.bytes += len(message)
	}
	if k.bytes > maxKeptBytes {
		k.replies = nil
		return
	}
	k.replies = append(k.replies, r)
}

// Store writes them in the run's folder, and returns them. Call it once the last has come.
func (k *Keeper) Store(dir string) ([]Reply, error) {
	if k.bytes > maxKeptBytes {
		return nil, fmt.Errorf("they come to over the limit of %d MiB with their prompts; score a shorter run", maxKeptBytes>>20)
	}
	slices.SortFunc(k.replies, func(a, b Reply) int { return a.ID - b.ID })
	return k.replies, fileio.Replace(filepath.Join(dir, store.RepliesFile), func(w io.Writer) error { return writeReplies(w, k.replies) })
}

func writeReplies(w io.Writer, replies []Reply) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, r := range replies {
		if err := encoder.Encode(r); err != nil {
			return err
		}
	}
	return nil
}

// CheckKept refuses a run that has no replies.
func CheckKept(dir string) error {
	_, err := os.Stat(filepath.Join(dir, store.RepliesFile))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s has no %s; measure again with quality.keep_replies or its flag", filepath.Base(dir), store.RepliesFile)
	}
	return nil
}

// ReadReplies loads those of the run in dir. There is at least one.
func ReadReplies(dir string) ([]Reply, error) {
	path := filepath.Join(dir, store.RepliesFile)
	if err := CheckKept(dir); err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	replies, err := parseReplies(file)
	if err != nil {
		return nil, fmt.Errorf("%s, %w", path, err)
	}
	return replies, nil
}

func parseReplies(text io.Reader) (replies []Reply, err error) {
	decoder := json.NewDecoder(bufio.NewReader(fileio.Decode(text)))
	for {
		var r Reply
		err := decoder.Decode(&r)
		switch {
		case errors.Is(err, io.EOF) && len(replies) == 0:
			return nil, errors.New("as a whole: it holds no reply")
		case errors.Is(err, io.EOF):
			return replies, nil
		case err != nil:
			return nil, fmt.Errorf("reply %d: it is damaged (%w); restore the file from a copy of the folder", len(replies)+1, err)
		case r.Format != RepliesFormat:
			return nil, fmt.Errorf("reply %d: its format is %.40q, and this wattmark reads %s; use the wattmark that wrote it", len(replies)+1, r.Format, RepliesFormat)
		}
		replies = append(replies, r)
	}
}

// asWritten gives each repeat behind a tag the reply that its question got without one. The
// tag is no part of the question, so such a repeat says only whether the request was served.
func asWritten(replies []Reply) []Reply {
	untagged := map[string]Reply{}
	for _, r := range replies {
		if !r.Tagged && !r.failed() {
			untagged[r.Question] = r
		}
	}
	scored := slices.Clone(replies)
	for i, r := range scored {
		first, found := untagged[r.Question]
		if !r.Tagged || !found {
			continue
		}
		first.ID = r.ID
		if r.failed() {
			first.Text = ""
			first.Reasoning = ""
			first.Error = r.Error
		}
		scored[i] = first
	}
	return scored
}
