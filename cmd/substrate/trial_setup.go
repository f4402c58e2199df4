package main

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/spf13/cobra"

	"github.com/teachclaw/substrate/api/auth"
	"github.com/teachclaw/substrate/api/remote"
	"github.com/teachclaw/substrate/api/trial"
	"github.com/teachclaw/substrate/score/judge/model"
)

// setupFlags describe the two sides of a trial.
type setupFlags struct {
	standing, candidate side
	constitutions       []string
	maxTokens           int
	timeout             time.Duration
}

// A side is the flags that both have. The candidate's have a prefix.
type side struct {
	prefix                 string
	endpoint, api, model   string
	key, keyFile           string
	instructions, moreBody string
	address                *url.URL // once endpoint is read
}

func addSetupFlags(cmd *cobra.Command) *setupFlags {
	f := &setupFlags{standing: side{prefix: "--"}, candidate: side{prefix: "--candidate-"}}
	flags := cmd.Flags()
	both := func(standing, candidate *string, name, usage, candidateUsage string) {
		flags.StringVar(standing, name, "", usage)
		flags.StringVar(candidate, "candidate-"+name, "", candidateUsage)
	}
	s, c := &f.standing, &f.candidate
	both(&s.endpoint, &c.endpoint, "endpoint", "the `URL` of the model's API, as its SDK takes it; there is no default", "the candidate's `URL`, if it is another")
	both(&s.api, &c.api, "api", "the endpoint's `FORMAT`: openai (default) or anthropic", "the `FORMAT` of the candidate's endpoint, if it is another")
	both(&s.model, &c.model, "model", "the `NAME` of the standing model", "the `NAME` of a model to try")
	both(&s.key, &c.key, "api-key", "the endpoint's `KEY`; safer in SUBSTRATE_API_KEY", "the `KEY` of the candidate's endpoint; --api-key goes to no other server")
	both(&s.keyFile, &c.keyFile, "api-key-file", "a `FILE` with the endpoint's key", "a `FILE` with the key of the candidate's endpoint")
	both(&s.instructions, &c.instructions, "instructions", "a `FILE` with the standing instructions (default: those of the daemon's identities)", "a `FILE` with instructions to try in their place")
	both(&s.moreBody, &c.moreBody, "extra-body", "more fields for each request, as `JSON` such as {\"temperature\":0.7}", "the candidate's fields as `JSON`, if they are others")
	flags.StringArrayVar(&f.constitutions, "candidate-constitution", nil, "a `FILE` with a Constitution, for this trial only; repeat it for the other language")
	flags.IntVar(&f.maxTokens, "max-tokens", 0, "the most tokens of a reply (default: the endpoint's own, or 4096 for anthropic)")
	flags.DurationVar(&f.timeout, "timeout", 2*time.Minute, "the longest that one call may take")
	return f
}

// open gives the candidate whatever it does not name from the standing side. It sends nothing yet.
func (f *setupFlags) open() (standing, candidate trial.Setup, err error) {
	s, c := &f.standing, &f.candidate
	switch {
	case s.endpoint == "" || s.model == "":
		return standing, candidate, usagef("name the standing model with --endpoint and --model; there is no default, since children's words go there")
	case cmp.Or(c.instructions, c.model, c.endpoint, c.moreBody) == "" && len(f.constitutions) == 0:
		return standing, candidate, usagef("name a candidate with --candidate-instructions, --candidate-model or --candidate-constitution")
	case f.timeout <= 0 || f.maxTokens < 0:
		return standing, candidate, usagef("--timeout and --max-tokens must be positive")
	}
	c.endpoint, c.api, c.model = cmp.Or(c.endpoint, s.endpoint), cmp.Or(c.api, s.api), cmp.Or(c.model, s.model)
	c.moreBody = cmp.Or(c.moreBody, s.moreBody)
	for _, side := range []*side{s, c} {
		if side.address, err = remote.ParseURL(side.endpoint); err != nil {
			return standing, candidate, usagef("%sendpoint %w", side.prefix, err)
		}
	}
	sender := f.newSender()
	if standing, err = s.open(sender, f.maxTokens); err != nil {
		return standing, candidate, err
	}
	if !remote.SameServer(s.address, c.address) {
		sender = f.newSender()
	} else if c.key == "" && c.keyFile == "" {
		c.key, c.keyFile = s.key, s.keyFile
	}
	if candidate, err = c.open(sender, f.maxTokens); err != nil {
		return standing, candidate, err
	}
	candidate.Instructions = cmp.Or(candidate.Instructions, standing.Instructions)
	candidate.Constitutions, err = readConstitutions(f.constitutions)
	return standing, candidate, err
}

func (f *setupFlags) newSender() *remote.Client {
	return remote.New(remote.Options{Timeout: f.timeout, Retries: 2, MaxPause: time.Minute})
}

func (s *side) open(sender model.Sender, maxTokens int) (setup trial.Setup, err error) {
	options := model.Options{Sender: sender, URL: s.endpoint, Model: s.model, APIKey: strings.TrimSpace(s.key), MaxTokens: maxTokens}
	if s.keyFile != "" {
		if options.APIKey, err = remote.ReadSecret(s.keyFile); err != nil {
			return setup, fmt.Errorf("%sapi-key-file: %w", s.prefix, err)
		}
	}
	if auth.LooksOwn(options.APIKey) {
		return setup, usagef("%sapi-key is a Substrate token; give the model's own endpoint and key, since the gateway would record the trial's turns", s.prefix)
	}
	if s.moreBody != "" && json.Unmarshal([]byte(s.moreBody), &options.Extra) != nil {
		return setup, usagef("%sextra-body must be a JSON object", s.prefix)
	}
	setup.Model, setup.Extra = s.model, s.moreBody
	switch s.api {
	case "", "openai":
		setup.Tutor, err = model.NewTutor(options)
	case "anthropic":
		setup.Tutor, err = model.NewAnthropicTutor(options)
	default:
		return setup, usagef("%sapi must be openai or anthropic", s.prefix)
	}
	if err != nil {
		return setup, usagef("the model at %sendpoint %w", s.prefix, err)
	}
	if s.instructions != "" {
		setup.Instructions = new(string)
		*setup.Instructions, err = readPromptFile(s.instructions)
	}
	return setup, err
}

// describe leaves out all of the address but its host, since the rest may be a secret.
func (s *side) describe() string { return s.model + " at " + s.address.Host }

// readConstitutions returns the files' texts by language.
func readConstitutions(paths []string) (map[string]string, error) {
	texts := map[string]string{}
	for _, path := range paths {
		text, err := readPromptFile(path)
		if err != nil {
			return nil, err
		}
		language := trial.LanguageOf(text)
		if texts[language] != "" {
			return nil, usagef("--candidate-constitution takes one file for each language, and %s is the second in %s", path, language)
		}
		texts[language] = text + "\n" // as a served one ends, so that the same text has the same hash
	}
	return texts, nil
}

// readPromptFile takes the null device for no text, and any other empty file for a slip.
func readPromptFile(path string) (string, error) {
	text, err := readPastedFile(path)
	switch {
	case err != nil:
		return "", err
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return "", fmt.Errorf("%s is not UTF-8 text; save it as that", path)
	case text == "" && path != os.DevNull:
		return "", fmt.Errorf("%s is empty; to try no text at all, name %s", path, os.DevNull)
	}
	return text, nil
}
