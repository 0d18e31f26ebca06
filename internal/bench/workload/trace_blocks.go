package workload

import (
	"errors"
	"fmt"
	"hash/fnv"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/wattmark/wattmark/internal/notice"
	"github.com/wattmark/wattmark/internal/notice/runsetting"
)

// This file is a trace's hash_ids, each of which stands for a block of its prompt.

// mooncakeBlock is the tokens in one of Mooncake's blocks.
const mooncakeBlock = 512

var wholeNumber = regexp.MustCompile(`^-?\d+$`)

// parseHashes takes whole numbers of any size, also in quotes or with the ".0" that a data frame
// gives, and digests written as text.
func parseHashes(list gjson.Result) ([]int, error) {
	if !list.IsArray() {
		return nil, errors.New(`"hash_ids" must be a list of whole numbers`)
	}
	var hashes []int
	for _, item := range list.ForEach {
		written := item.Str
		if item.Type == gjson.Number {
			written = item.Raw
		}
		written = strings.TrimSuffix(written, ".0")
		id, err := strconv.Atoi(written)
		if err != nil && item.Str == "" && !wholeNumber.MatchString(written) {
			return nil, fmt.Errorf(`"hash_ids" must be a list of whole numbers, and has %.30s; write each with all its digits`, item.Raw)
		}
		if err != nil {
			digest := fnv.New64a()
			digest.Write([]byte(written))
			id = int(digest.Sum64())
		}
		hashes = append(hashes, id)
	}
	return hashes, nil
}

// blockCounts is the numbers of hash_ids that a length may have: Mooncake gives one to a last block
// that is not full, and vLLM does not.
func blockCounts(tokens, size int) (all, full int) { return (tokens + size - 1) / size, tokens / size }

// settleBlocks checks the size of a block against the requests, or with 0 finds it from them.
func (t *Trace) settleBlocks(size int) error {
	var sized []entry
	for _, e := range t.entries {
		if len(e.hashes) > 0 && e.text == "" && e.input > 0 {
			sized = append(sized, e)
		}
	}
	fitting := fittingSizes(sized)
	switch {
	case size > 0:
	case len(fitting) > 1:
		return notice.Errorf("its hash_ids may be blocks of %d or of %d tokens", fitting[0], fitting[1]).Fix("say which with %s", runsetting.BlockTokens)
	case len(fitting) == 1:
		size = fitting[0]
		t.BlocksInferred = size != mooncakeBlock
	}
	isKnown := size > 0
	if !isKnown {
		size = mooncakeBlock
	}
	t.BlockTokens = size
	for _, e := range sized {
		all, full := blockCounts(e.input, size)
		if len(e.hashes) != all && (len(e.hashes) != full || !isKnown) {
			return notice.Errorf("request %d: an input_length of %d is %d blocks of %d tokens, and there are %d hash_ids", e.number, e.input, all, size, len(e.hashes)).
				Fix("give the size of a block with %s", runsetting.BlockTokens).Fix("correct the line").Fix("remove hash_ids")
		}
	}
	for _, e := range t.entries {
		if len(e.hashes) > maxLength/size {
			return fmt.Errorf("request %d: its hash_ids are more than any context holds; shorten them", e.number)
		}
	}
	return nil
}

// fittingSizes is Mooncake's if that fits every request, or else the powers of two that do. A
// single block says nothing of its size.
func fittingSizes(sized []entry) (sizes []int) {
	const largest = 8192
	fit := func(size int) (withAll, withFull bool) {
		withAll, withFull = true, true
		for _, e := range sized {
			all, full := blockCounts(e.input, size)
			withAll = withAll && len(e.hashes) == all
			withFull = withFull && len(e.hashes) == full
		}
		return withAll, withFull
	}
	isMooncakes, _ := fit(mooncakeBlock)
	if isMooncakes {
		return []int{mooncakeBlock}
	}
	if !slices.ContainsFunc(sized, func(e entry) bool { return len(e.hashes) > 1 }) {
		return nil
	}
	for size := 1; size <= largest; size *= 2 {
		withAll, withFull := fit(size)
		if withAll || withFull {
			sizes = append(sizes, size)
		}
	}
	return sizes
}

// blocks is those of request n, which has that many tokens. What its hash_ids leave over is its own.
func (t *Trace) blocks(n, tokens int) []block {
	const ownSeeds = 0x6f776e
	hashes := t.entry(n).hashes
	if len(hashes)*t.BlockTokens < tokens {
		hashes = append(slices.Clip(hashes), randomFor(ownSeeds, n%len(t.entries)).Int())
	}
	blocks := make([]block, len(hashes))
	for i, id := range hashes {
		blocks[i] = block{id: id, tokens: min(t.BlockTokens, tokens-i*t.BlockTokens), pass: t.pass(n)}
	}
	return blocks
}
