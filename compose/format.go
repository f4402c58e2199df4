package compose

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A Format is a way of laying a prompt out.
type Format uint8

// The formats.
const (
	JSON      Format = iota // the three parts, each by itself
	Text                    // the three parts joined, as one system prompt
	Anthropic               // pieces for Anthropic's Messages API
	OpenAI                  // pieces for OpenAI's Chat Completions API
)

// ParseFormat returns the format of that name. The empty name is [JSON].
func ParseFormat(name string) (Format, bool) {
	i := slices.Index([]string{JSON: "json", Text: "text", Anthropic: "anthropic", OpenAI: "openai"}, cmp.Or(name, "json"))
	return Format(max(i, 0)), i >= 0
}

// An envelope is what every JSON format ends with.
type envelope struct {
	MemoryCursor string   `json:"memory_cursor"`
	Metadata     Metadata `json:"metadata"`
	Warnings     []string `json:"warnings"`
}

type partsAnswer struct {
	Prefix  string `json:"prefix"`
	Memory  string `json:"memory"`
	Runtime string `json:"runtime"`
	envelope
}

type anthropicAnswer struct {
	System     []textBlock `json:"system"`
	UserPrefix []textBlock `json:"user_prefix"`
	envelope
}

type openAIAnswer struct {
	Messages       []message   `json:"messages"`
	PromptCacheKey string      `json:"prompt_cache_key"`
	UserPrefix     []textBlock `json:"user_prefix"`
	envelope
}

// A textBlock is a piece of content, which both APIs spell alike.
type textBlock struct {
	Type         string       `json:"type"`
	Text         string       `json:"text"`
	CacheControl cacheControl `json:"cache_control,omitzero"`
}

type cacheControl struct {
	Type string `json:"type"`
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// textBlocks leaves out empty texts, which the APIs refuse.
func textBlocks(marker cacheControl, texts ...string) (blocks []textBlock) {
	for _, text := range texts {
		if text != "" {
			blocks = append(blocks, textBlock{"text", text, marker})
		}
	}
	return blocks
}

// encode lays l out. For the SDKs, memory joins the system prompt when a conversation
// starts, and the user's message once it has continued, so that what was sent stays cached.
func encode(l Layers, format Format, continued bool) (*Prompt, error) {
	end := envelope{l.MemoryCursor, l.Metadata, l.Warnings}
	fixed, changed := l.Memory, ""
	if continued {
		fixed, changed = "", l.Memory
	}
	// These are replayed in every later request, and a request may have only four cache markers.
	userPrefix := textBlocks(cacheControl{}, changed, l.Runtime)

	var answer any
	switch format {
	case Text:
		return newPrompt([]byte(paragraphs(l.Prefix(), l.Memory, l.Runtime)), "text/plain; charset=utf-8"), nil
	case JSON:
		answer = partsAnswer{l.Prefix(), l.Memory, l.Runtime, end}
	case Anthropic:
		answer = anthropicAnswer{textBlocks(cacheControl{"ephemeral"}, l.Prefix(), fixed), userPrefix, end}
	case OpenAI:
		// One system message: some compatible servers refuse a second.
		answer = openAIAnswer{[]message{{"system", paragraphs(l.Prefix(), fixed)}}, l.Metadata.PrefixHash, userPrefix, end}
	default:
		return nil, fmt.Errorf("unknown prompt format %d", format)
	}
	body, err := json.Marshal(answer, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, fmt.Errorf("encoding a prompt: %w", err)
	}
	return newPrompt(body, "application/json"), nil
}

func newPrompt(body []byte, contentType string) *Prompt {
	return &Prompt{Body: body, ETag: fmt.Sprintf(`"%016x"`, xxhash.Sum64(body)), ContentType: contentType}
}
