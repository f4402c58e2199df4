package otlp

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/teachclaw/substrate/ledger/event"
)

// Where token counts are found, and the providers' names for them as [bare] gives them.
var (
	usagePrefixes = []string{"gen_ai.usage.", "llm.token_count.", "ai.usage.", "llm.usage."}
	usageObjects  = []string{"langfuse.observation.usage_details", "mlflow.chat.tokenUsage", "gen_ai.usage", "llm.usage", "usage"}
	usageMembers  = []string{"usage", "usage_metadata", "usageMetadata", "token_usage", "tokenUsage"}

	inputCounts  = []string{"prompttokens", "prompttokencount", "prompt", "inputtokens", "input", "promptevalcount", "requesttokens"}
	outputCounts = []string{"completiontokens", "candidatestokencount", "completion", "outputtokens", "output", "evalcount", "responsetokens"}
	totalCounts  = []string{"total", "totaltokens", "totaltokencount"}
	cachedCounts = []string{
		"prompttokensdetailscachedtokens", "inputtokensdetailscachedtokens", "promptcachehittokens", "cachedtokens", "cachedcontenttokencount",
		"cachereadinputtokens", "cachereadtokens", "cachedinputtokens", "inputcachedtokens", "inputcacheread", "inputcached", "inputtokenscached",
		"promptdetailscacheread", "inputtokendetailscacheread", "inputtokendetailscachereadtokens", "cachedprompttokens",
		"detailscachereadtokens", "detailscachereadinputtokens", "detailscachedtokens", "detailspromptcachehittokens",
	}
	writtenCounts = []string{
		"cachecreationinputtokens", "cachewriteinputtokens", "cachewritetokens", "promptdetailscachewrite", "detailscachecreationinputtokens",
	}
)

// counts are token counts by their bare names, those of nested objects run together.
type counts map[string]int64

func (c counts) add(name string, v *value) {
	const (
		maxCount    = 1e8 // far past any context window; a count above it is left out, and the turn kept
		longestName = 100
	)
	if len(name) > longestName {
		return
	}
	for _, item := range v.items {
		c.add(name+bare(item.name), item)
	}
	if n, err := strconv.ParseFloat(v.text, 64); err == nil && n == math.Trunc(n) && n >= 0 && n <= maxCount {
		c[name] = int64(n)
	}
}

// first returns the first of the named counts that is above zero, or else zero if one is.
func (c counts) first(names ...string) (found *int64) {
	for _, name := range names {
		if n, ok := c[name]; ok && (found == nil || *found == 0) {
			found = &n
		}
	}
	return found
}

// usage returns the span's token counts, with cached tokens among the input ones.
func (a attributes) usage() event.Usage {
	for _, name := range usageObjects {
		if u := usageIn(parse(a.text(name))); u != (event.Usage{}) {
			return u
		}
	}
	c := counts{}
	for _, provider := range parse(a.text("ai.response.providerMetadata")).items {
		c.add("", provider.get("usage"))
		c.add("", provider)
	}
	for _, prefix := range usagePrefixes {
		for name := range a {
			if rest, ok := strings.CutPrefix(name, prefix); ok {
				c.add(bare(rest), &value{text: a.text(name)})
			}
		}
	}
	return c.usage(false)
}

// usageInAnswer returns the counts within a provider's answer.
func usageInAnswer(answer string) event.Usage {
	if !strings.HasPrefix(answer, "{") {
		return event.Usage{}
	}
	return usageIn(parse(answer).get(usageMembers...))
}

// usageIn reads a provider's own object, or Langfuse's.
func usageIn(object *value) event.Usage {
	c := counts{}
	c.add("", object)
	// Anthropic and Bedrock count cached tokens apart from the input.
	apart := c.first("inputtokens") != nil && c.first("prompttokens") == nil && c.first("cachereadinputtokens", "cachecreationinputtokens") != nil
	u := c.usage(apart)
	if c.first("input", "output") == nil || c.totalIs(c.first("input"), c.first("output")) {
		return u
	}
	// Langfuse's own counts do not overlap, and each has "input" or "output" in its name.
	var in, out *int64
	for name, n := range c {
		if strings.Contains(name, "input") {
			in = sum(in, &n)
		} else if strings.Contains(name, "output") {
			out = sum(out, &n)
		}
	}
	if !exceeds(u.CachedTokens, in) {
		u.InputTokens = in
	}
	u.OutputTokens = out
	return u
}

// usage takes the input to include what was cached, unless it is known to be apart or the numbers show it.
func (c counts) usage(apart bool) event.Usage {
	u := event.Usage{InputTokens: c.first(inputCounts...), CachedTokens: c.first(cachedCounts...), OutputTokens: c.first(outputCounts...)}
	if u.InputTokens == nil && c.first("promptcachemisstokens") != nil {
		u.InputTokens = sum(c.first("promptcachemisstokens"), u.CachedTokens)
	}
	inCache := sum(u.CachedTokens, c.first(writtenCounts...))
	if apart && !c.totalIs(u.InputTokens, u.OutputTokens) || exceeds(inCache, u.InputTokens) {
		u.InputTokens = sum(u.InputTokens, inCache)
	}
	u.OutputTokens = sum(u.OutputTokens, c.first("thoughtstokencount"))
	return u
}

func (c counts) totalIs(in, out *int64) bool {
	total, both := c.first(totalCounts...), sum(in, out)
	return total != nil && both != nil && *total == *both
}

func sum(a, b *int64) *int64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

func exceeds(a, b *int64) bool { return a != nil && b != nil && *a > *b }
