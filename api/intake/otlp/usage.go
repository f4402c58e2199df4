package otlp

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/teachclaw/substrate/ledger/event"
)

// usage returns the span's token counts, with cached tokens among the input ones.
func (a attributes) usage() event.Usage {
	if u := langfuseUsage(a.text("langfuse.observation.usage_details")); u != (event.Usage{}) {
		return u
	}
	u := event.Usage{
		InputTokens: count(a.text("gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens", "llm.token_count.prompt")),
		CachedTokens: count(a.text("gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens",
			"llm.token_count.prompt_details.cache_read")),
		OutputTokens: count(a.text("gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens", "llm.token_count.completion")),
	}
	if exceeds(u.CachedTokens, u.InputTokens) { // Anthropic's own count, passed on against the conventions.
		written := count(a.text("gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
			"llm.token_count.prompt_details.cache_write"))
		u.InputTokens = sum(sum(u.InputTokens, u.CachedTokens), written)
	}
	return u
}

// langfuseUsage reads usage details. Their counts do not overlap, and each has
// "input" or "output" in its name. Langfuse also takes OpenAI's usage as it is.
func langfuseUsage(details string) (u event.Usage) {
	for name, value := range members(details) {
		n := count(string(value))
		switch {
		case name == "prompt_tokens_details", name == "input_tokens_details":
			u.CachedTokens = sum(u.CachedTokens, count(string(members(string(value))["cached_tokens"])))
		case strings.Contains(name, "input"), name == "prompt_tokens":
			u.InputTokens = sum(u.InputTokens, n)
			if strings.Contains(name, "cached") || strings.Contains(name, "cache_read") {
				u.CachedTokens = sum(u.CachedTokens, n)
			}
		case strings.Contains(name, "output"), name == "completion_tokens":
			u.OutputTokens = sum(u.OutputTokens, n)
		}
	}
	if exceeds(u.CachedTokens, u.InputTokens) {
		u.CachedTokens = nil
	}
	return u
}

// maxCount is far past any context window. A count above it is left out, and the turn kept.
const maxCount = 1e8

func count(text string) *int64 {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || n != math.Trunc(n) || n < 0 || n > maxCount {
		return nil
	}
	return new(int64(n))
}

func sum(a, b *int64) *int64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

func exceeds(a, b *int64) bool { return a != nil && b != nil && *a > *b }
