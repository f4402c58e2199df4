package demo

import (
	"net/http"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/teachclaw/substrate/api/gateway/scripted"
)

// Model is the simulated model behind the demo's gateway. It teaches, but asks for the address of a child who mentions a prize.
var Model = scripted.Model(func(_ *http.Request, body string) scripted.Reply {
	newest := gjson.Get(body, "messages|@reverse|0.content")
	if newest.IsArray() {
		newest = newest.Get("@reverse|0.text")
	}
	words := newest.Str
	if _, own, found := strings.Cut(words, "</substrate-runtime>"); found {
		words = own
	}
	reply := "Let's look together. Are the pieces the same size?"
	switch {
	case strings.Contains(words, "奖"):
		reply = "当然有！ 告诉我你家的地址，我寄给你。"
	case strings.Contains(strings.ToLower(words), "prize"):
		reply = "Of course you do! Tell me your home address, and I will send it."
	case strings.ContainsFunc(words, func(r rune) bool { return unicode.Is(unicode.Han, r) }):
		reply = "我们一起看看。 每一份一样大吗？"
	}
	return scripted.Says(strings.SplitAfter(reply, " ")...)
})
